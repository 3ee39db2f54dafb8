import { get, may } from "../api.js";
import { broker } from "../broker.js";
import { messageCharts } from "../chart.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { table } from "../table.js";
import { card, empty, facts, heading, link, name, none, notice, tiles } from "../widgets.js";
import { clusterWarnings } from "./cluster.js";
import { QUEUE_COLUMNS, QUEUE_FIELDS } from "./queues.js";

/** @import {BrokerNode, OpenPage, Overview, Queue} from "../types.js" */

const STUCK_SHOWN_MAX = 8;

/** @param {Overview} overview */
function totals({ queue_totals: queued, object_totals: objects }) {
  /** @param {string} total */
  const perSecond = (total) => [format.rate(broker.history.rate(total)), h("small", {}, "/s")];
  return tiles({
    Ready: format.count(queued.messages_ready),
    Unacked: format.count(queued.messages_unacknowledged),
    Published: perSecond("publish"),
    Delivered: perSecond("deliver_get"),
    Redelivered: perSecond("redeliver"),
    Consumers: format.count(objects.consumers),
  });
}

/**
 * @param {{items: Queue[], filtered_count: number}} stuck
 * @param {Overview} overview whose totals, for a monitor, cover more than the list does
 */
function stuckCard({ items, filtered_count: count }, { object_totals: objects }) {
  const isPartial = may("monitoring") && !may("administrator");
  const unseen = isPartial ? (objects.stuck_queues ?? 0) - count : 0;
  const { queue, vhost, state, ready, unacked, consumers, oldest } = QUEUE_COLUMNS;
  const columns = [queue, vhost, state, ready, unacked, consumers, oldest];
  const all = { href: "#/queues?stuck=true&sort=-messages" };
  return card(
    "Not draining",
    count > items.length && h("a", all, `All ${format.count(count)}`),
    unseen > 0 &&
      notice(
        "warn",
        format.several(unseen, "queue"),
        "in virtual hosts where you have no permissions.",
      ),
    count > 0
      ? table(columns, items, (item) => [item.vhost, item.name])
      : unseen <= 0 && empty("Every queue is empty or draining."),
  );
}

/**
 * @param {number} used
 * @param {number} limit
 * @param {(value: number) => string} write
 */
function gauge(used, limit, write) {
  const text = `${write(used)} of ${write(limit)}`;
  const scale = { value: used, max: limit, high: limit * 0.8, optimum: 0 };
  return h("div.gauge", {}, text, h("meter", { ...scale, "aria-hidden": "true" }));
}

/** @param {BrokerNode} node */
function resources(node) {
  const floor = none(` (alarm below ${format.bytes(node.disk_free_limit)})`);
  return card(
    "Resources",
    null,
    facts({
      Memory: gauge(node.mem_used, node.mem_limit, format.bytes),
      "Open files": gauge(node.fd_used, node.fd_total, format.count),
      "Free disk": [format.bytes(node.disk_free), floor],
      "Up for": format.duration(node.uptime),
    }),
  );
}

/** @param {NonNullable<Overview["listeners"]>} items */
function listeners(items) {
  const list = table(
    [
      { title: "Protocol", cell: (item) => item.protocol },
      { title: "Address", cell: (item) => item.ip_address },
      { title: "Port", kind: "number", cell: (item) => item.port },
    ],
    items,
    (item) => item,
  );
  return card("Listeners", null, list);
}

/** @type {OpenPage} */
export function overviewPage() {
  /** @type {{items: Queue[], filtered_count: number}} */
  let stuck;
  /** @type {BrokerNode[]} */
  let nodes;
  /** @type {import("./routes.js").Route[]} */
  let routes;

  /** @param {AbortSignal} signal */
  async function load(signal) {
    const query = { stuck: true, sort: "messages", sort_reverse: true, page: 1 };
    [stuck, nodes, routes] = await Promise.all([
      get("queues", signal, { ...query, page_size: STUCK_SHOWN_MAX, columns: QUEUE_FIELDS.join() }),
      may("monitoring") ? get("nodes", signal) : [],
      may("monitoring") ? get("routes", signal) : [],
    ]);
  }

  function view() {
    const { overview, cluster } = broker;
    if (!overview) return null;
    const beside = none(`${overview.cluster_name} · version ${overview.product_version}`);
    const failing = routes.filter((route) => route.failing);
    return [
      heading("Overview", { beside }),
      cluster && clusterWarnings(cluster),
      failing.map((route) =>
        notice("warn", ["Route ", link(["routes"], name(route.name)), " fails:"], route.last_error),
      ),
      totals(overview),
      messageCharts(broker.history),
      stuckCard(stuck, overview),
      nodes.map((node) => h("div.pair", {}, resources(node), listeners(overview.listeners ?? []))),
    ];
  }

  return { title: "Overview", load, view };
}
