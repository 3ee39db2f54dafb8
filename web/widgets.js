// The small parts that pages are made of.
import { at } from "./api.js";
import { h } from "./dom.js";
import * as format from "./format.js";

/**
 * @import {Child, Props} from "./dom.js"
 * @typedef {"good" | "warn" | "bad" | "plain"} Tone
 */

/**
 * Anything that a client or a user has named. The title has what a narrow column cuts off.
 * @param {string | null | undefined} text
 */
export function name(text) {
  return text ? h("bdi", { title: format.visible(text) }, format.visible(text)) : none();
}

/** @param {string | null | undefined} text */
export function code(text) {
  return text ? h("code", {}, name(text)) : none();
}

/** @param {string} text */
export function none(text = format.UNKNOWN) {
  return h("span.faint", {}, text);
}

/**
 * Zeros step back, so that the eye finds the rest.
 * @param {format.Figure} value
 * @param {(value: format.Figure) => string} write
 */
export function figure(value, write = format.count) {
  return h("span", { class: !value && "faint" }, write(value));
}

/**
 * @param {string[]} segments
 * @param {Child} label
 */
export function link(segments, label = name(segments.at(-1))) {
  return h("a", { href: `#/${at(...segments)}` }, label);
}

/**
 * @param {string} vhost
 * @param {string} exchange
 */
export function exchangeLink(vhost, exchange) {
  return exchange
    ? link(["exchanges", vhost, exchange])
    : link(["exchanges", vhost, "amq.default"], "(default)");
}

/**
 * @param {Child} label
 * @param {Tone} tone
 */
export function badge(label, tone = "plain") {
  return h(`span.badge.${tone}`, {}, label);
}

/** @param {Record<string, unknown>} flags the labels of those that are set */
export function badges(flags) {
  return Object.entries(flags).map(([label, isSet]) => Boolean(isSet) && badge(label));
}

/**
 * @param {Child} label
 * @param {Tone} tone
 */
export function state(label, tone) {
  return h(`span.state.${tone}`, {}, label);
}

/**
 * A button that is off keeps the focus, which a disabled one would drop.
 * @param {Child} label
 * @param {() => unknown} onclick
 * @param {Props & {isOff?: boolean}} props
 */
export function button(label, onclick, { isOff, ...props } = {}) {
  const behaviour = isOff ? { "aria-disabled": "true" } : { onclick };
  return h("button", { type: "button", ...behaviour, ...props }, label);
}

/**
 * @param {string} verb
 * @param {string} object which a screen reader adds
 * @param {() => unknown} onclick
 */
export function rowButton(verb, object, onclick) {
  return button(verb, onclick, { class: "quiet", "aria-label": `${verb} ${object}` });
}

/**
 * @param {Tone} tone
 * @param {Child} title
 * @param {Child} text
 */
export function notice(tone, title, text) {
  return h(`div.notice.${tone}`, {}, h("strong", {}, title), " ", h("span", {}, text));
}

/**
 * @param {Child} title
 * @param {{parent?: Child, beside?: Child, actions?: Child}} parts
 */
export function heading(title, { parent, beside, actions } = {}) {
  return h(
    "header.heading",
    {},
    parent && h("div.parent", {}, parent),
    h("h1", {}, title),
    h("div.beside", {}, beside),
    h("div.actions", {}, actions),
  );
}

/**
 * @param {string} title
 * @param {Child} actions
 * @param {Child[]} content
 */
export function card(title, actions, ...content) {
  const header = h("header", {}, h("h2", {}, title), h("div.actions", {}, actions));
  return h("section.card", { "aria-label": title }, header, content);
}

/** @param {string} text */
export function empty(text) {
  return h("p.empty", {}, text);
}

/**
 * @param {string} className
 * @param {[string, Child][]} entries
 */
function terms(className, entries) {
  const known = entries.filter(([, value]) => value !== undefined && value !== false);
  return h(
    `dl.${className}`,
    {},
    known.map(([label, value]) => h("div", { key: label }, h("dt", {}, label), h("dd", {}, value))),
  );
}

/** @param {Record<string, Child>} entries */
export function tiles(entries) {
  return terms("tiles", Object.entries(entries));
}

/** @param {Record<string, Child>} entries less those that are false or undefined */
export function facts(entries) {
  return terms("facts", Object.entries(entries));
}

/**
 * Not the objects that stand for large integers, which have no prototype.
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
function isTable(value) {
  return value instanceof Object && !Array.isArray(value);
}

/** @param {unknown} value */
function fieldValue(value) {
  const items = [value].flat();
  return items.length > 0 && items.every(isTable) ? items.map(pairs) : format.literal(value);
}

/**
 * A table of AMQP's, such as arguments or headers.
 * @param {Record<string, unknown> | null | undefined} fields
 * @returns {Child}
 */
export function pairs(fields) {
  const entries = Object.entries(fields ?? {}).filter(([, value]) => value !== undefined);
  const items = entries.map(([key, value]) =>
    h("li", {}, h("span.faint", {}, format.visible(key), ": "), fieldValue(value)),
  );
  return items.length > 0 ? h("ul.pairs", {}, items) : none();
}
