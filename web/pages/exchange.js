import { at, get, send } from "../api.js";
import { h } from "../dom.js";
import { ask } from "../forms.js";
import { badge, button, card, empty, facts, heading, link, name, pairs } from "../widgets.js";
import { Bindings } from "./bindings.js";
import { exchangeBadges } from "./exchanges.js";
import { TestMessage } from "./test-message.js";

/** @import {Exchange, OpenPage} from "../types.js" */

/** @param {Exchange} exchange */
function remove(exchange) {
  ask({
    title: ["Delete ", name(exchange.name), "?"],
    content: h("p", {}, "Its bindings go with it, and publishing to it will fail."),
    verb: "Delete",
    isDangerous: true,
    async act() {
      await send("DELETE", at("exchanges", exchange.vhost, exchange.name));
      location.hash = "#/exchanges";
      return `Deleted the exchange ${exchange.name}.`;
    },
  });
}

/** @param {Exchange} exchange */
function settingsCard({ arguments: fields, policy }) {
  const isPlain = !policy && Object.keys(fields).length === 0;
  return (
    !isPlain && card("Settings", null, facts({ Arguments: pairs(fields), Policy: name(policy) }))
  );
}

/** @type {OpenPage} */
export function exchangePage(_choices, vhost, exchangeName) {
  /** @type {Exchange} */
  let exchange;
  const isDefault = exchangeName === "amq.default";
  const title = isDefault ? "The default exchange" : exchangeName;
  const outgoing = new Bindings(vhost, { source: exchangeName });
  const incoming = new Bindings(vhost, { exchange: exchangeName });
  const message = new TestMessage(vhost, exchangeName);

  /** @param {AbortSignal} signal */
  async function load(signal) {
    exchange = await get(at("exchanges", vhost, exchangeName), signal);
    if (!isDefault) await Promise.all([outgoing.load(signal), incoming.load(signal)]);
  }

  function view() {
    const isBuiltIn = exchangeName.startsWith("amq.");
    const bindings = isDefault
      ? card("Bindings", null, empty("A message goes to the queue that its routing key names."))
      : [
          outgoing.view(),
          incoming.listing.items.length > 0 && incoming.view("From other exchanges"),
        ];
    return [
      heading(name(title), {
        parent: [link(["exchanges"], "Exchanges"), " in ", name(vhost)],
        beside: [badge(exchange.type), exchangeBadges(exchange)],
        actions: !isBuiltIn && button("Delete", () => remove(exchange), { class: "danger" }),
      }),
      h(
        "div.pair",
        {},
        h("div.stack", {}, bindings, settingsCard(exchange)),
        message.formCard(!exchange.internal),
      ),
      message.resultCard(),
    ];
  }

  return { title, load, view };
}
