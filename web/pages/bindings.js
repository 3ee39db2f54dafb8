// The bindings that lead to a queue, or from an exchange, or to one.
import { at, send } from "../api.js";
import { h } from "../dom.js";
import { ask, input, readObject, select, textArea } from "../forms.js";
import { Listing } from "../table.js";
import {
  badges,
  button,
  card,
  code,
  exchangeLink,
  link,
  name,
  pairs,
  rowButton,
} from "../widgets.js";

/**
 * @import {Column} from "../table.js"
 * @import {Binding} from "../types.js"
 * @typedef {{queue?: string, exchange?: string, source?: string}} End one of them
 */

/**
 * @param {string} vhost
 * @param {Binding} binding
 */
export function destinationLink(vhost, { destination, destination_type: type }) {
  return [link([`${type}s`, vhost, destination]), badges({ exchange: type === "exchange" })];
}

/** @param {Binding} binding */
export function condition({ routing_key: key, arguments: fields }) {
  const hasFields = Object.keys(fields).length > 0;
  return [(key !== "" || !hasFields) && code(key), hasFields && pairs(fields)];
}

/**
 * @param {string} vhost
 * @param {Pick<Binding, "source" | "destination"> & {destination_type: string}} binding
 */
function pathOf(vhost, { source, destination, destination_type: type }) {
  return at("bindings", vhost, "e", source, type[0], destination);
}

export class Bindings {
  /**
   * @param {string} vhost
   * @param {End} end
   */
  constructor(vhost, end) {
    const { queue, exchange, source } = end;
    this.vhost = vhost;
    this.end = end;
    /** @type {Column<Binding>[]} */
    const columns = [
      source
        ? { title: "To", cell: (binding) => destinationLink(vhost, binding) }
        : { title: "From", cell: (binding) => exchangeLink(vhost, binding.source) },
      { title: "Key and arguments", kind: "prose", cell: condition },
      { title: "Change", kind: "buttons", cell: (binding) => this.#unbindButton(binding) },
    ];
    const path = queue
      ? at("queues", vhost, queue, "bindings")
      : at(
          "exchanges",
          vhost,
          source ?? exchange ?? "",
          "bindings",
          source ? "source" : "destination",
        );
    this.listing = new Listing({
      path: () => path,
      columns,
      key: (binding) => [pathOf(vhost, binding), binding.properties_key],
      nothing: "There are no bindings.",
      pageSize: 10,
    });
  }

  /** @param {AbortSignal} signal */
  load(signal) {
    return this.listing.load(signal);
  }

  /** @param {Binding} binding */
  #unbindButton(binding) {
    const { source, destination } = binding;
    const question = {
      title: ["Unbind ", name(destination), " from ", name(source), "?"],
      content: h("div", {}, condition(binding)),
      verb: "Unbind",
      isDangerous: true,
      act: async () => {
        await send("DELETE", `${pathOf(this.vhost, binding)}/${at(binding.properties_key)}`);
        return "Removed the binding.";
      },
    };
    return (
      source !== "" && rowButton("Unbind", `${destination} from ${source}`, () => ask(question))
    );
  }

  #bind() {
    const { queue, exchange, source } = this.end;
    const known = { source, destination: queue ?? exchange, type: queue ? "queue" : "exchange" };
    const otherEnd = source
      ? [
          select("To", "type", ["queue", "exchange"]),
          input("Name", "destination", { required: true }),
        ]
      : input("From exchange", "source", { required: true });
    ask({
      title: "Add a binding",
      content: [
        otherEnd,
        input("Binding key", "key"),
        textArea("Arguments, in JSON", "arguments", { placeholder: '{"x-match": "all"}' }),
      ],
      verb: "Bind",
      act: async (values) => {
        const ends = /** @type {Record<string, string>} */ ({ ...known, ...values });
        const { source: from, destination, type } = ends;
        const path = pathOf(this.vhost, { source: from, destination, destination_type: type });
        const body = {
          routing_key: values.key,
          arguments: readObject("Arguments", values.arguments),
        };
        await send("POST", path, body);
        return "Added the binding.";
      },
    });
  }

  /** @param {string} title */
  view(title = "Bindings") {
    return card(
      title,
      button("Bind", () => this.#bind()),
      this.listing.view(),
    );
  }
}
