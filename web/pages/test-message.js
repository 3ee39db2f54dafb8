// Making up a message, to publish it or to ask where it would go.
import { at, send } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { announce, ask, checkbox, Form, input, readObject, textArea } from "../forms.js";
import { table } from "../table.js";
import { card, link, name, notice, state } from "../widgets.js";
import { condition, destinationLink } from "./bindings.js";

/**
 * @import {Values} from "../forms.js"
 * @import {Column} from "../table.js"
 * @typedef {import("../types.js").Binding & {matches: boolean, reason: string}} Verdict
 * @typedef {{queues: string[], bindings: Verdict[], notes: string[]}} Explanation
 */

const QUEUES_SHOWN_MAX = 20;
const VERDICTS_SHOWN_MAX = 200;

function contentFields() {
  return [
    textArea("Headers, in JSON", "headers", { rows: 2, placeholder: '{"region": "eu"}' }),
    textArea("Body", "body"),
    checkbox("Persistent", { name: "persistent", checked: true }),
  ];
}

/**
 * @param {string} vhost
 * @param {string} exchange
 * @param {Values} values
 */
async function publish(vhost, exchange, { key, headers, body, persistent }) {
  const { routed } = await send("POST", at("exchanges", vhost, exchange, "publish"), {
    routing_key: key,
    properties: { delivery_mode: persistent ? 2 : 1, headers: readObject("Headers", headers) },
    payload: body,
    payload_encoding: "string",
  });
  return routed ? "Published the message." : "Published the message, but no queue took it.";
}

/**
 * @param {string} vhost
 * @param {string} queue
 * @param {() => unknown} onPublished
 */
export function askToPublish(vhost, queue, onPublished) {
  ask({
    title: ["Publish to ", name(queue)],
    content: contentFields(),
    verb: "Publish",
    async act(values) {
      const report = await publish(vhost, "amq.default", { ...values, key: queue });
      onPublished();
      return report;
    },
  });
}

/**
 * @param {string} vhost
 * @param {string[]} queues
 */
function outcome(vhost, queues) {
  if (queues.length === 0) return notice("warn", "No queue gets it.", null);
  const links = queues
    .slice(0, QUEUES_SHOWN_MAX)
    .map((queue, i) => [i > 0 && ", ", link(["queues", vhost, queue])]);
  const title = `It goes to ${format.several(queues.length, "queue")}:`;
  return notice("good", title, [links, queues.length > QUEUES_SHOWN_MAX && ", …"]);
}

/**
 * @param {string} vhost
 * @param {Explanation} explanation
 */
function explanationCard(vhost, { queues, bindings, notes }) {
  /** @type {Column<Verdict>[]} */
  const columns = [
    {
      title: "Match",
      cell: ({ matches }) => (matches ? state("Yes", "good") : state("No", "plain")),
    },
    { title: "From", cell: ({ source }) => name(source || "(default)") },
    { title: "To", cell: (verdict) => destinationLink(vhost, verdict) },
    { title: "Key and arguments", cell: condition },
    { title: "Why", kind: "prose", cell: ({ reason }) => format.visible(reason) },
  ];
  const sorted = bindings.toSorted((a, b) => Number(b.matches) - Number(a.matches));
  const shown = sorted.slice(0, VERDICTS_SHOWN_MAX);
  const cut = `${format.count(shown.length)} of ${format.count(bindings.length)} bindings`;
  return card(
    "Where it goes",
    shown.length < bindings.length && cut,
    outcome(vhost, queues),
    notes.map((note) => notice("plain", null, format.visible(note))),
    shown.length > 0 && table(columns, shown, (verdict) => shown.indexOf(verdict)),
  );
}

export class TestMessage {
  /** @type {Explanation | null} */
  #explanation = null;

  /**
   * @param {string} vhost
   * @param {string} exchange
   */
  constructor(vhost, exchange) {
    this.vhost = vhost;
    this.form = new Form(async (values, verb) => {
      this.#explanation = null;
      if (verb === "publish") return announce(await publish(vhost, exchange, values));
      const body = { routing_key: values.key, headers: readObject("Headers", values.headers) };
      this.#explanation = await send("POST", at("exchanges", vhost, exchange, "explain"), body);
    });
  }

  /**
   * Enter presses the first button, which is the one that changes nothing.
   * @param {boolean} mayPublish
   */
  formCard(mayPublish) {
    const fields = [input("Routing key", "key", { "data-shortcut": "/" }), contentFields()];
    const buttons = [
      h("button.solid", { value: "explain" }, "Explain"),
      mayPublish && h("button", { value: "publish" }, "Publish"),
    ];
    return card("Test message", null, this.form.view(fields, buttons));
  }

  resultCard() {
    const result = this.#explanation && explanationCard(this.vhost, this.#explanation);
    return h("div.stack", { "aria-live": "polite" }, result);
  }
}
