// Why a queue isn't draining, in words.
import * as format from "../format.js";
import { none, notice, state } from "../widgets.js";

/**
 * @import {Queue} from "../types.js"
 * @import {Tone} from "../widgets.js"
 * @typedef {{label: string, tone: Tone, advice: string}} Reason
 */

/** @type {Record<string, Reason>} */
const REASONS = {
  no_consumer: {
    label: "No consumer",
    tone: "warn",
    advice:
      "Nothing consumes from this queue. Start a consumer, or find out why the last one left.",
  },
  prefetch_full: {
    label: "Prefetch full",
    tone: "warn",
    advice:
      "Its consumers hold as many unacknowledged messages as their prefetch allows. They are " +
      "slow or hung, or they don't acknowledge. Closing a connection requeues what it holds.",
  },
  consumer_not_reading: {
    label: "Consumer not reading",
    tone: "bad",
    advice:
      "A consumer doesn't read what the broker has sent it. Its process may be hung, or the " +
      "network to it may be down or slow.",
  },
  no_matching_consumer: {
    label: "No matching consumer",
    tone: "warn",
    advice: "It has consumers, but their selectors match none of the messages that wait.",
  },
  route_down: {
    label: "Route down",
    tone: "bad",
    advice: "Its route can't send to the other broker. The page of routes has the error.",
  },
  awaiting_handover: {
    label: "Awaiting handover",
    tone: "warn",
    advice:
      "A consumer of higher priority takes over once the active one has answered all that it holds.",
  },
  dead_letters_held: {
    label: "Dead letters held",
    tone: "warn",
    advice: "Its dead-letter exchange routes them nowhere, or to a queue that is full.",
  },
  unreadable: {
    label: "Unreadable",
    tone: "bad",
    advice: "The next message can't be read from the disk. The broker's log names the file.",
  },
  delayed: {
    label: "Delayed",
    tone: "plain",
    advice: "Its messages wait for a delay or a retry's back-off, and come out when that is over.",
  },
};

/**
 * @param {string} code
 * @returns {Reason}
 */
function reasonFor(code) {
  return REASONS[code] ?? { label: code.replaceAll("_", " "), tone: "warn", advice: "" };
}

/** @param {Queue} queue */
export function queueState({ stuck_reason: code, messages, messages_ready: ready, type }) {
  if (code) return state(reasonFor(code).label, reasonFor(code).tone);
  if (messages === 0) return none("Empty");
  if (ready === 0) return state("All delivered", "plain");
  return state(type === "stream" ? "Retaining" : "Draining", "good");
}

/** @param {Queue} queue */
export function diagnosis({ stuck_reason: code, oldest_message_age_ms: ageMs }) {
  if (!code) return null;
  const { label, tone, advice } = reasonFor(code);
  const age =
    typeof ageMs === "number" && ` The oldest message came ${format.duration(ageMs)} ago.`;
  return notice(tone, `Not draining: ${label.toLowerCase()}.`, [advice, age]);
}
