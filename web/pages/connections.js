import { at, get, may, send, session } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { ask } from "../forms.js";
import { Listing, table } from "../table.js";
import * as ui from "../widgets.js";
import { CONSUMER_COLUMNS, consumerKey, peerOf } from "./consumers.js";

/**
 * @import {Column} from "../table.js"
 * @import {Connection, Consumer, OpenPage} from "../types.js"
 *
 * @typedef {object} Channel
 * @property {string} name
 * @property {number} number
 * @property {boolean} confirm
 * @property {boolean} transactional
 * @property {number} consumer_count
 * @property {number} messages_unacknowledged
 * @property {number} messages_unconfirmed
 */

/** @type {Record<string, [string, ui.Tone]>} */
const STATES = {
  running: ["Running", "good"],
  flow: ["Slowed", "warn"],
  blocking: ["Blocks if it publishes", "warn"],
  blocked: ["Blocked", "bad"],
};

/** @param {Connection} connection */
function stateOf({ state }) {
  return ui.state(...(STATES[state] ?? [state, "plain"]));
}

/**
 * @template T
 * @param {string} title
 * @param {keyof T & string} field
 * @param {(value: format.Figure) => string} [write]
 * @returns {Column<T>}
 */
function figureColumn(title, field, write) {
  const cell = (/** @type {T} */ item) => ui.figure(/** @type {number} */ (item[field]), write);
  return { title, kind: "number", sort: field, cell };
}

/** @type {Column<Connection>[]} */
const COLUMNS = [
  {
    title: "Peer",
    kind: "main",
    sort: "name",
    cell: ({ name, user_provided_name: label }) =>
      h(
        "div",
        {},
        ui.link(["connections", name], peerOf(name)),
        label ? ui.none(format.visible(label)) : null,
      ),
  },
  { title: "User", sort: "user", cell: (item) => ui.name(item.user) },
  { title: "Virtual host", sort: "vhost", cell: (item) => ui.name(item.vhost) },
  {
    title: "Protocol",
    sort: "protocol",
    cell: (item) => [item.protocol, ui.badges({ TLS: item.ssl })],
  },
  { title: "State", sort: "state", cell: stateOf },
  figureColumn("Consumers", "consumer_count"),
  figureColumn("In", "recv_oct", format.bytes),
  figureColumn("Out", "send_oct", format.bytes),
  figureColumn("Unsent", "send_pend", format.bytes),
];

/** @type {Column<Channel>[]} */
const CHANNEL_COLUMNS = [
  {
    title: "Channel",
    sort: "number",
    cell: (item) => [
      item.number,
      ui.badges({ confirms: item.confirm, transactions: item.transactional }),
    ],
  },
  figureColumn("Consumers", "consumer_count"),
  figureColumn("Unacked", "messages_unacknowledged"),
  figureColumn("Unconfirmed", "messages_unconfirmed"),
];

/** @type {OpenPage} */
export function connectionsPage(choices) {
  const listing = new Listing(
    {
      path: () => "connections",
      columns: COLUMNS,
      key: (item) => item.name,
      nothing: "Nobody is connected.",
    },
    choices,
  );
  return {
    title: "Connections",
    load: (signal) => listing.load(signal),
    view: () => [ui.heading("Connections"), listing.card(listing.filterBox("Filter by address"))],
  };
}

/** @param {Connection} connection */
function close({ name }) {
  ask({
    title: ["Close the connection from ", peerOf(name), "?"],
    content: h("p", {}, "What it has not acknowledged is requeued. The client may connect again."),
    verb: "Close",
    isDangerous: true,
    async act() {
      await send("DELETE", at("connections", name));
      location.hash = "#/connections";
      return "Closed the connection.";
    },
  });
}

/** @param {Connection} connection */
function details(connection) {
  return ui.facts({
    Name: ui.name(connection.name),
    User: ui.name(connection.user),
    "Virtual host": ui.name(connection.vhost),
    Login: ui.name(connection.auth_mechanism),
    Since: format.moment(connection.connected_at),
    Heartbeat: connection.timeout > 0 ? `${connection.timeout} s` : ui.none("off"),
    Client: ui.pairs({ ...connection.client_properties, capabilities: undefined }),
  });
}

/**
 * @param {string} title
 * @param {Consumer[]} shown
 * @param {number} count
 */
function consumersCard(title, shown, count) {
  const { source, tag, state, unacked, prefetch } = CONSUMER_COLUMNS;
  const part = shown.length < count && `${format.count(shown.length)} of ${format.count(count)}`;
  return (
    count > 0 &&
    ui.card(title, part, table([source, tag, state, unacked, prefetch], shown, consumerKey))
  );
}

/** @type {OpenPage} */
export function connectionPage(_choices, name) {
  /** @type {Connection} */
  let connection;
  const channels = new Listing({
    path: () => at("connections", name, "channels"),
    columns: CHANNEL_COLUMNS,
    key: (item) => item.number,
    nothing: "It has no channels.",
    order: "number",
    pageSize: 10,
  });
  /** @type {Consumer[]} of the channels that are shown */
  let consumers;

  /** @param {AbortSignal} signal */
  async function load(signal) {
    connection = await get(at("connections", name), signal);
    await channels.load(signal);
    const consuming = channels.items.filter((channel) => channel.consumer_count > 0);
    const answers = await Promise.allSettled(
      consuming.map((channel) => get(at("channels", channel.name), signal)),
    );
    // One may have closed in between.
    consumers = answers.flatMap((answer) =>
      answer.status === "fulfilled" ? answer.value.consumer_details : [],
    );
  }

  function view() {
    const { protocol, blocked_reason: hindrance } = connection;
    const isStomp = protocol.includes("STOMP");
    const mayClose = may("administrator") || connection.user === session.user?.name;
    return [
      ui.heading(peerOf(name), {
        parent: ui.link(["connections"], "Connections"),
        beside: [stateOf(connection), ui.badges({ [protocol]: true, TLS: connection.ssl })],
        actions: mayClose && ui.button("Close", () => close(connection), { class: "danger" }),
      }),
      hindrance ? ui.notice("bad", "It can't publish.", hindrance) : null,
      ui.tiles({
        "Connected for": format.duration(Date.now() - connection.connected_at),
        Received: format.bytes(connection.recv_oct),
        Sent: format.bytes(connection.send_oct),
        Unsent: format.bytes(connection.send_pend),
      }),
      consumersCard(isStomp ? "Subscriptions" : "Consumers", consumers, connection.consumer_count),
      h(
        "div.pair",
        {},
        ui.card("Details", null, details(connection)),
        !isStomp && ui.card("Channels", null, channels.view()),
      ),
    ];
  }

  return { title: name, load, view };
}
