import { at, send } from "../api.js";
import { inChosenVhost, loadVhosts, vhostField, vhostFilter } from "../broker.js";
import { h } from "../dom.js";
import { ask, checkbox, input, readObject, select, textArea } from "../forms.js";
import { Listing } from "../table.js";
import { badges, button, exchangeLink, heading, name, pairs } from "../widgets.js";

/**
 * @import {Column} from "../table.js"
 * @import {Exchange, OpenPage} from "../types.js"
 */

const TYPES = ["direct", "topic", "fanout", "headers", "x-consistent-hash", "x-delayed-message"];

/** @param {Exchange} exchange */
export function exchangeBadges({ durable, internal, auto_delete: autoDelete }) {
  return badges({ transient: !durable, internal, "auto-delete": autoDelete });
}

/** @type {Column<Exchange>[]} */
const COLUMNS = [
  {
    title: "Exchange",
    kind: "main",
    sort: "name",
    cell: (item) => h("div", {}, exchangeLink(item.vhost, item.name), exchangeBadges(item)),
  },
  { title: "Virtual host", sort: "vhost", cell: (item) => name(item.vhost) },
  { title: "Type", sort: "type", cell: (item) => item.type },
  { title: "Policy", sort: "policy", cell: (item) => name(item.policy) },
  { title: "Arguments", kind: "prose", cell: (item) => pairs(item.arguments) },
];

/** @param {string | null} vhost */
function addExchange(vhost) {
  ask({
    title: "Add an exchange",
    content: [
      input("Name", "name", { required: true }),
      h("div.pair", {}, vhostField(vhost), select("Type", "type", TYPES)),
      textArea("Arguments, in JSON", "arguments", {
        placeholder: '{"alternate-exchange": "rest"}',
      }),
      checkbox("Durable", { name: "durable", checked: true }),
    ],
    verb: "Add",
    async act(values) {
      await send("PUT", at("exchanges", values.vhost, values.name), {
        type: values.type,
        durable: "durable" in values,
        arguments: readObject("Arguments", values.arguments),
      });
      return `Added the exchange ${values.name}.`;
    },
  });
}

/** @type {OpenPage} */
export function exchangesPage(choices) {
  const listing = new Listing(
    {
      path: () => inChosenVhost("exchanges", choices),
      columns: COLUMNS,
      key: (item) => [item.vhost, item.name],
      nothing: "There are no exchanges.",
    },
    choices,
  );
  const add = button("Add an exchange", () => addExchange(choices.get("vhost")));
  return {
    title: "Exchanges",
    load: (signal) => Promise.all([listing.load(signal), loadVhosts(signal)]),
    view: () => [
      heading("Exchanges", { actions: add }),
      listing.card(listing.filterBox("Filter by name"), vhostFilter(listing)),
    ],
  };
}
