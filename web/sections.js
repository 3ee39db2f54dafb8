// The pages, in the order of the navigation.
import { broker } from "./broker.js";
import { auditPage } from "./pages/audit.js";
import { clusterPage } from "./pages/cluster.js";
import { connectionPage, connectionsPage } from "./pages/connections.js";
import { consumersPage } from "./pages/consumers.js";
import { exchangePage } from "./pages/exchange.js";
import { exchangesPage } from "./pages/exchanges.js";
import { overviewPage } from "./pages/overview.js";
import { policiesPage } from "./pages/policies.js";
import { queuePage } from "./pages/queue.js";
import { queuesPage } from "./pages/queues.js";
import { routesPage } from "./pages/routes.js";
import { usersPage } from "./pages/users.js";

/**
 * @typedef {object} Section
 * @property {string} path
 * @property {string} title
 * @property {string} key which follows "g"
 * @property {import("./api.js").Tag} tag which the user needs
 * @property {Record<number, import("./types.js").OpenPage>} pages by how many names follow the path
 * @property {string} [total] in the overview's `object_totals`
 * @property {() => boolean} [isHidden] from the navigation
 */

/** @type {Section[]} */
export const SECTIONS = [
  { path: "", title: "Overview", key: "o", tag: "management", pages: { 0: overviewPage } },
  {
    path: "queues",
    title: "Queues",
    key: "q",
    tag: "management",
    pages: { 0: queuesPage, 2: queuePage },
    total: "queues",
  },
  {
    path: "exchanges",
    title: "Exchanges",
    key: "e",
    tag: "management",
    pages: { 0: exchangesPage, 2: exchangePage },
    total: "exchanges",
  },
  {
    path: "connections",
    title: "Connections",
    key: "c",
    tag: "management",
    pages: { 0: connectionsPage, 1: connectionPage },
    total: "connections",
  },
  {
    path: "consumers",
    title: "Consumers",
    key: "s",
    tag: "management",
    pages: { 0: consumersPage },
  },
  {
    path: "cluster",
    title: "Cluster",
    key: "n",
    tag: "management",
    pages: { 0: clusterPage },
    isHidden: () => !broker.cluster,
  },
  { path: "routes", title: "Routes", key: "r", tag: "monitoring", pages: { 0: routesPage } },
  { path: "policies", title: "Policies", key: "p", tag: "policymaker", pages: { 0: policiesPage } },
  { path: "users", title: "Users", key: "u", tag: "administrator", pages: { 0: usersPage } },
  { path: "audit", title: "Audit trail", key: "a", tag: "administrator", pages: { 0: auditPage } },
];
