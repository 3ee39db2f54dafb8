import * as format from "../format.js";
import { Listing } from "../table.js";
import { heading, name, none, state } from "../widgets.js";

/**
 * @typedef {object} Entry
 * @property {number} id
 * @property {string} time
 * @property {string} level
 * @property {string} event
 * @property {string | null} protocol
 * @property {string | null} peer
 * @property {string | null} user
 * @property {string | null} vhost
 * @property {string} message
 */

/** @type {Record<string, import("../widgets.js").Tone>} */
const TONES = { warn: "warn", error: "bad" };

/** @type {import("../table.js").Column<Entry>[]} */
const COLUMNS = [
  { title: "Time", cell: (entry) => none(format.moment(entry.time)) },
  { title: "Event", cell: (entry) => state(entry.event, TONES[entry.level] ?? "plain") },
  { title: "User", cell: (entry) => name(entry.user) },
  { title: "From", cell: (entry) => [name(entry.peer), " ", none(entry.protocol ?? "")] },
  { title: "Virtual host", cell: (entry) => name(entry.vhost) },
  { title: "What happened", kind: "prose", cell: (entry) => format.visible(entry.message) },
];

/** @type {import("../types.js").OpenPage} */
export function auditPage(choices) {
  const listing = new Listing(
    {
      path: () => "audit",
      columns: COLUMNS,
      key: (entry) => entry.id,
      nothing: "Nothing has happened yet.",
    },
    choices,
  );
  return {
    title: "Audit trail",
    load: (signal) => listing.load(signal),
    view: () => [
      heading("Audit trail", { beside: none("The latest events. The broker's log has the rest.") }),
      listing.card(listing.filterBox("Search")),
    ],
  };
}
