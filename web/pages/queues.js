import { at, send } from "../api.js";
import { inChosenVhost, loadVhosts, vhostField, vhostFilter } from "../broker.js";
import { h, withControl } from "../dom.js";
import * as format from "../format.js";
import { ask, checkbox, input, readObject, select, textArea } from "../forms.js";
import { History, messageTotals } from "../history.js";
import { Listing } from "../table.js";
import { badges, button, figure, heading, link, name } from "../widgets.js";
import { queueState } from "./stuck.js";

/**
 * @import {Column} from "../table.js"
 * @import {OpenPage, Queue} from "../types.js"
 */

export const QUEUE_FIELDS = [
  ...["vhost", "name", "type", "durable", "exclusive", "auto_delete", "consumers", "messages"],
  ...["messages_ready", "messages_unacknowledged", "oldest_message_age_ms", "stuck_reason"],
];

/**
 * @param {string} title
 * @param {"messages_ready" | "messages_unacknowledged" | "consumers" | "oldest_message_age_ms"} field
 * @param {(value: format.Figure) => string} [write]
 * @returns {Column<Queue>}
 */
function figureColumn(title, field, write) {
  return { title, kind: "number", sort: field, cell: (queue) => figure(queue[field], write) };
}

/**
 * What sets a queue apart from the usual, a durable classic one.
 * @param {Queue} queue
 */
export function queueBadges({ type, durable, exclusive, auto_delete: autoDelete }) {
  const transient = !durable && !exclusive;
  return badges({ [type]: type !== "classic", transient, exclusive, "auto-delete": autoDelete });
}

/** @type {Record<string, Column<Queue>>} */
export const QUEUE_COLUMNS = {
  queue: {
    title: "Queue",
    kind: "main",
    sort: "name",
    cell: (queue) => h("div", {}, link(["queues", queue.vhost, queue.name]), queueBadges(queue)),
  },
  vhost: { title: "Virtual host", sort: "vhost", cell: (queue) => name(queue.vhost) },
  state: { title: "State", cell: queueState },
  ready: figureColumn("Ready", "messages_ready"),
  unacked: figureColumn("Unacked", "messages_unacknowledged"),
  consumers: figureColumn("Consumers", "consumers"),
  oldest: figureColumn("Oldest", "oldest_message_age_ms", format.duration),
};

/** @param {string | null} vhost */
function addQueue(vhost) {
  ask({
    title: "Add a queue",
    content: [
      input("Name", "name", { required: true }),
      h("div.pair", {}, vhostField(vhost), select("Type", "type", ["classic", "quorum", "stream"])),
      textArea("Arguments, in JSON", "arguments", { placeholder: '{"x-max-length": 10000}' }),
      checkbox("Durable", { name: "durable", checked: true }),
    ],
    verb: "Add",
    async act(values) {
      await send("PUT", at("queues", values.vhost, values.name), {
        durable: "durable" in values,
        arguments: { "x-queue-type": values.type, ...readObject("Arguments", values.arguments) },
      });
      return `Added the queue ${values.name}.`;
    },
  });
}

/** @type {OpenPage} */
export function queuesPage(choices) {
  /** @type {Map<string, History>} of the queues that are shown */
  let histories = new Map();
  const key = (/** @type {Queue} */ queue) => at(queue.vhost, queue.name);
  /** @type {(title: string, total: string) => Column<Queue>} */
  const rateColumn = (title, total) => ({
    title,
    kind: "number",
    cell: (queue) => figure(histories.get(key(queue))?.rate(total), format.rate),
  });
  const listing = new Listing(
    {
      path: () => inChosenVhost("queues", choices),
      columns: [
        ...Object.values(QUEUE_COLUMNS),
        rateColumn("In/s", "publish"),
        rateColumn("Out/s", "deliver_get"),
      ],
      fields: [...QUEUE_FIELDS, "message_stats.publish", "message_stats.deliver_get"],
      flags: ["stuck"],
      key,
      nothing: "There are no queues.",
    },
    choices,
  );

  /** @param {AbortSignal} signal */
  async function load(signal) {
    await Promise.all([listing.load(signal), loadVhosts(signal)]);
    const entries = listing.items.map((queue) => {
      const history = histories.get(key(queue)) ?? new History(0);
      history.add({}, messageTotals(queue.message_stats));
      return /** @type {const} */ ([key(queue), history]);
    });
    histories = new Map(entries);
  }

  function view() {
    const onlyStuck = checkbox("Not draining", {
      checked: choices.has("stuck"),
      onchange: withControl(({ checked }) => listing.choose("stuck", checked ? "true" : "")),
    });
    return [
      heading("Queues", { actions: button("Add a queue", () => addQueue(choices.get("vhost"))) }),
      listing.card(listing.filterBox("Filter by name"), vhostFilter(listing), onlyStuck),
    ];
  }

  return { title: "Queues", load, view };
}
