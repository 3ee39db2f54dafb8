// Routes to other brokers, and the events that come from Keycloak.
import { get } from "../api.js";
import * as format from "../format.js";
import { table } from "../table.js";
import { card, code, empty, figure, heading, link, name, none, notice, state } from "../widgets.js";

/**
 * @import {Column} from "../table.js"
 * @typedef {{failing: boolean, last_error: string | null, last_error_time: string | null}} Trouble
 * @typedef {Trouble & {realm: string, kind: string, taken: number, newest_event: string | null}} Feed
 * @typedef {Trouble & {url: string | null, feeds: Feed[]}} Keycloak
 * @typedef {Trouble & RouteFields} Route
 *
 * @typedef {object} RouteFields
 * @property {string} name
 * @property {boolean} enabled
 * @property {boolean} connected
 * @property {string} vhost
 * @property {string} queue
 * @property {string} remote
 * @property {string} destination
 * @property {number} backlog
 * @property {number} forwarded
 * @property {number} parked
 * @property {number | null} oldest_event_age_ms
 */

/** @param {Route} route */
function routeState({ enabled, failing, connected }) {
  if (!enabled) return state("Off", "plain");
  if (failing) return state("Failing", "bad");
  return connected ? state("Connected", "good") : state("Connecting", "warn");
}

/** @type {Column<Route>[]} */
const ROUTE_COLUMNS = [
  { title: "Route", cell: (route) => link(["queues", route.vhost, route.queue], name(route.name)) },
  { title: "State", cell: routeState },
  { title: "Remote", cell: (route) => name(route.remote) },
  { title: "Destination", kind: "prose", cell: (route) => code(route.destination) },
  { title: "Backlog", kind: "number", cell: (route) => figure(route.backlog) },
  {
    title: "Oldest",
    kind: "number",
    cell: (route) => figure(route.oldest_event_age_ms, format.duration),
  },
  { title: "Forwarded", kind: "number", cell: (route) => figure(route.forwarded) },
  { title: "Parked", kind: "number", cell: (route) => figure(route.parked) },
];

/** @type {Column<Feed>[]} */
const FEED_COLUMNS = [
  { title: "Realm", cell: (feed) => name(feed.realm) },
  { title: "Events", cell: (feed) => (feed.kind === "ADMIN_EVENT" ? "Admin" : "User") },
  {
    title: "State",
    cell: (feed) => (feed.failing ? state("Failing", "bad") : state("Polling", "good")),
  },
  { title: "Newest event", cell: (feed) => format.moment(feed.newest_event) },
  { title: "Taken", kind: "number", cell: (feed) => figure(feed.taken) },
];

/**
 * @param {string} subject
 * @param {Trouble} trouble
 */
function lastError(subject, { failing, last_error: text, last_error_time: time }) {
  if (!text) return null;
  const title = [name(subject), failing ? " fails:" : " has recovered from:"];
  return notice(failing ? "bad" : "plain", title, [
    format.visible(text),
    none(format.moment(time)),
  ]);
}

/** @param {Route[]} routes */
function routesCard(routes) {
  return card(
    "To other brokers",
    null,
    routes.map((route) => lastError(route.name, route)),
    routes.length > 0
      ? table(ROUTE_COLUMNS, routes, (route) => route.name)
      : empty("The configuration has no routes."),
  );
}

/** @param {Keycloak} keycloak */
function keycloakCard(keycloak) {
  const { url, feeds } = keycloak;
  return card(
    "From Keycloak",
    url && code(url),
    lastError("Polling", keycloak),
    feeds.map((feed) => lastError(`${feed.realm} (${feed.kind})`, feed)),
    feeds.length > 0
      ? table(FEED_COLUMNS, feeds, (feed) => [feed.realm, feed.kind])
      : empty(url ? "No realm has been found yet." : "Keycloak is not polled."),
  );
}

/** @type {import("../types.js").OpenPage} */
export function routesPage() {
  /** @type {Route[]} */
  let routes;
  /** @type {Keycloak} */
  let keycloak;
  return {
    title: "Routes",
    async load(signal) {
      [routes, keycloak] = await Promise.all([get("routes", signal), get("keycloak", signal)]);
    },
    view: () => [heading("Routes"), routesCard(routes), keycloakCard(keycloak)],
  };
}
