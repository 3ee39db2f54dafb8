// What every page knows of the broker as a whole.
import { get } from "./api.js";
import { h, withControl } from "./dom.js";
import { options, select } from "./forms.js";
import { History, messageTotals } from "./history.js";
import { Poller } from "./poller.js";

/**
 * @import {Listing} from "./table.js"
 * @import {Cluster, Overview} from "./types.js"
 */

export const broker = {
  /** @type {Overview | null} */
  overview: null,
  /** @type {Cluster | null} */
  cluster: null,
  isSingle: false,
  history: new History(),
  /** @type {string[]} */
  vhosts: [],
};

/**
 * A node answers this even without a leader. A single broker stays one until it restarts.
 * @param {AbortSignal} signal
 */
async function loadCluster(signal) {
  const answer = await get("cluster", signal);
  broker.isSingle = answer.role === "single";
  broker.cluster = broker.isSingle ? null : answer;
}

export const brokerPoller = new Poller(async (signal) => {
  if (!broker.isSingle) await loadCluster(signal);
  /** @type {Overview} */
  const overview = await get("overview", signal);
  const { messages_ready: ready, messages_unacknowledged: unacked } = overview.queue_totals;
  broker.overview = overview;
  broker.history.add({ ready, unacked }, messageTotals(overview.message_stats));
});

export function forgetBroker() {
  brokerPoller.stop();
  Object.assign(brokerPoller, { error: null, loadedAt: 0 });
  Object.assign(broker, { overview: null, history: new History(), vhosts: [] });
  Object.assign(broker, { cluster: null, isSingle: false });
}

/** @param {AbortSignal} signal */
export async function loadVhosts(signal) {
  /** @type {{name: string}[]} */
  const vhosts = await get("vhosts", signal, { columns: "name" });
  broker.vhosts = vhosts.map(({ name }) => name);
}

/** @param {Listing<any>} listing */
export function vhostFilter(listing) {
  return h(
    "select",
    {
      "aria-label": "Virtual host",
      onchange: withControl(({ value }) => listing.choose("vhost", value)),
    },
    h("option", { value: "" }, "All virtual hosts"),
    options(broker.vhosts, listing.choices.get("vhost")),
  );
}

/** @param {string | null} [chosen] */
export function vhostField(chosen) {
  return select("Virtual host", "vhost", broker.vhosts, chosen);
}

/**
 * The path of a collection, in the chosen virtual host if there is one.
 * @param {string} collection
 * @param {URLSearchParams} choices
 */
export function inChosenVhost(collection, choices) {
  const vhost = choices.get("vhost");
  return vhost ? `${collection}/${encodeURIComponent(vhost)}` : collection;
}
