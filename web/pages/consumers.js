// AMQP's consumers and STOMP's subscriptions.
import { inChosenVhost, loadVhosts, vhostFilter } from "../broker.js";
import { withControl } from "../dom.js";
import { checkbox } from "../forms.js";
import { Listing } from "../table.js";
import { code, figure, heading, link, name, none, state } from "../widgets.js";

/**
 * @import {Column} from "../table.js"
 * @import {Consumer, OpenPage} from "../types.js"
 */

/** @param {Consumer} consumer */
export function consumerKey({ channel_details: channel, consumer_tag: tag, queue }) {
  return [channel.name, tag, queue.name];
}

/** @param {Consumer} consumer */
function consumerState({ active, prefetch_count: prefetch, messages_unacknowledged: unacked = 0 }) {
  if (!active) return state("Standing by", "plain");
  return prefetch > 0 && unacked >= prefetch ? state("Full", "warn") : state("Active", "good");
}

/** @param {Consumer} consumer */
function prefetchOf({ ack_required: acks, prefetch_count: prefetch }) {
  if (!acks) return none("no acks");
  return prefetch > 0 ? figure(prefetch) : none("no limit");
}

/** @type {Record<string, Column<Consumer>>} */
export const CONSUMER_COLUMNS = {
  source: {
    title: "Queue or destination",
    kind: "main",
    sort: "queue.name",
    cell: ({ queue, destination }) => {
      const label = name(destination ?? queue.name);
      return queue.name ? link(["queues", queue.vhost, queue.name], label) : label;
    },
  },
  connection: {
    title: "Connection",
    sort: "channel_details.connection_name",
    cell: ({ channel_details: { connection_name: connection, name: holder } }) =>
      connection ? link(["connections", connection], peerOf(connection)) : name(holder),
  },
  tag: { title: "Tag or id", cell: (item) => code(item.consumer_tag) },
  protocol: { title: "Protocol", sort: "protocol", cell: (item) => item.protocol },
  state: { title: "State", cell: consumerState },
  unacked: {
    title: "Unacked",
    kind: "number",
    sort: "messages_unacknowledged",
    cell: (item) => figure(item.messages_unacknowledged),
  },
  prefetch: { title: "Prefetch", kind: "number", sort: "prefetch_count", cell: prefetchOf },
};

/**
 * A connection's name is "PEER -> LISTENER".
 * @param {string} connection
 */
export function peerOf(connection) {
  return name(connection.split(" -> ")[0]);
}

/** @type {OpenPage} */
export function consumersPage(choices) {
  const listing = new Listing(
    {
      path: () => inChosenVhost("consumers", choices),
      columns: Object.values(CONSUMER_COLUMNS),
      flags: ["protocol"],
      key: consumerKey,
      nothing: "There are no consumers or subscriptions.",
    },
    choices,
  );

  function view() {
    const onlyStomp = checkbox("STOMP subscriptions", {
      checked: choices.has("protocol"),
      onchange: withControl(({ checked }) => listing.choose("protocol", checked ? "stomp" : "")),
    });
    return [
      heading("Consumers"),
      listing.card(listing.filterBox("Filter by queue"), vhostFilter(listing), onlyStomp),
    ];
  }

  return {
    title: "Consumers",
    load: (signal) => Promise.all([listing.load(signal), loadVhosts(signal)]),
    view,
  };
}
