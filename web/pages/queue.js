import { at, get, send } from "../api.js";
import { messageCharts } from "../chart.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { ask } from "../forms.js";
import { History, messageTotals } from "../history.js";
import { table } from "../table.js";
import * as ui from "../widgets.js";
import { Bindings } from "./bindings.js";
import { CONSUMER_COLUMNS, consumerKey } from "./consumers.js";
import { Messages } from "./messages.js";
import { queueBadges } from "./queues.js";
import { diagnosis } from "./stuck.js";
import { askToPublish } from "./test-message.js";

/** @import {OpenPage, Queue} from "../types.js" */

const CONSUMERS_SHOWN_MAX = 50;

/**
 * @param {Queue} queue
 * @param {Messages} messages
 */
function purge({ vhost, name, messages_ready: ready }, messages) {
  ask({
    title: ["Purge ", ui.name(name), "?"],
    content: h(
      "p",
      {},
      `This drops all that waits in it, now ${format.several(ready, "message")}.`,
    ),
    verb: "Purge",
    isDangerous: true,
    async act() {
      await send("DELETE", at("queues", vhost, name, "contents"));
      messages.startOver();
      return `Purged ${name}.`;
    },
  });
}

/** @param {Queue} queue */
function remove({ vhost, name, messages, consumers }) {
  const stake = `${format.several(messages, "message")} and ${format.several(consumers, "consumer")}`;
  ask({
    title: ["Delete ", ui.name(name), "?"],
    content: h("p", {}, `It has ${stake}. This can't be undone.`),
    verb: "Delete",
    isDangerous: true,
    async act() {
      await send("DELETE", at("queues", vhost, name));
      location.hash = "#/queues";
      return `Deleted the queue ${name}.`;
    },
  });
}

/** @param {Queue} queue */
function totals(queue) {
  return ui.tiles({
    Ready: format.count(queue.messages_ready),
    Unacked: format.count(queue.messages_unacknowledged),
    Delayed: format.count(queue.messages_delayed),
    Oldest: format.duration(queue.oldest_message_age_ms),
    Size: format.bytes(queue.message_bytes),
    Consumers: format.count(queue.consumers),
  });
}

/** @param {Queue} queue */
function consumersCard({ consumer_details: all = [], consumers, name, vhost }) {
  const shown = all.slice(0, CONSUMERS_SHOWN_MAX);
  const { connection, tag, protocol, state, unacked, prefetch } = CONSUMER_COLUMNS;
  const columns = [connection, tag, protocol, state, unacked, prefetch];
  const href = `#/consumers?${new URLSearchParams({ vhost, filter: name })}`;
  return (
    consumers > 0 &&
    ui.card(
      "Consumers",
      consumers > shown.length && h("a", { href }, `All ${format.count(consumers)}`),
      shown.length > 0 && table(columns, shown, consumerKey),
    )
  );
}

/** @param {Queue} queue */
function settingsCard(queue) {
  return ui.card(
    "Settings",
    null,
    ui.facts({
      Type: `${queue.type}, ${queue.durable ? "durable" : "transient"}`,
      Arguments: ui.pairs(queue.arguments),
      Policy: ui.name(queue.policy),
      "Operator policy": Boolean(queue.operator_policy) && ui.name(queue.operator_policy),
      "From policies": ui.pairs(queue.effective_policy_definition),
    }),
  );
}

/** @type {OpenPage} */
export function queuePage(_choices, vhost, name) {
  /** @type {Queue} */
  let queue;
  const history = new History();
  const messages = new Messages(vhost, name);
  const bindings = new Bindings(vhost, { queue: name });

  /** @param {AbortSignal} signal */
  async function load(signal) {
    queue = await get(at("queues", vhost, name), signal);
    const levels = { ready: queue.messages_ready, unacked: queue.messages_unacknowledged };
    history.add(levels, messageTotals(queue.message_stats));
    messages.notice(queue);
    await bindings.load(signal);
  }

  function view() {
    const actions = [
      ui.button("Publish", () => askToPublish(vhost, name, () => messages.reload())),
      queue.type !== "stream" &&
        ui.button("Purge", () => purge(queue, messages), { class: "danger" }),
      ui.button("Delete", () => remove(queue), { class: "danger" }),
    ];
    return [
      ui.heading(ui.name(name), {
        parent: [ui.link(["queues"], "Queues"), " in ", ui.name(vhost)],
        beside: queueBadges(queue),
        actions,
      }),
      diagnosis(queue),
      totals(queue),
      consumersCard(queue),
      messages.view(),
      messageCharts(history),
      h("div.pair", {}, bindings.view(), settingsCard(queue)),
    ];
  }

  return { title: name, load, view };
}
