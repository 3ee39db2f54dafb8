// Tables, and those that the broker filters, sorts and pages.
import { ApiError, get } from "./api.js";
import { h, withControl } from "./dom.js";
import * as format from "./format.js";
import { polling } from "./poller.js";
import { button, empty } from "./widgets.js";

/** @import {Child} from "./dom.js" */

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: T) => Child} cell
 * @property {"number" | "main" | "prose" | "buttons"} [kind]
 * @property {string} [sort] the field that the broker sorts it by
 */

const TYPING_MS = 150;

/**
 * @template T
 * @param {Column<T>[]} columns
 * @param {T[]} items
 * @param {(item: T) => unknown} key
 * @param {(column: Column<T>) => Child} header
 */
export function table(columns, items, key, header = plainHeader) {
  const row = (/** @type {T} */ item) =>
    h(
      "tr",
      { key: JSON.stringify(key(item)) },
      columns.map(({ kind, cell }) => h("td", { class: kind }, cell(item))),
    );
  const head = h("thead", {}, h("tr", {}, columns.map(header)));
  return h("div.scroller", {}, h("table", {}, head, h("tbody", {}, items.map(row))));
}

/** @param {Column<any>} column */
function plainHeader({ title, kind }) {
  return h("th", { scope: "col", class: kind }, h("span", {}, title));
}

/**
 * @param {{first: number, shown: number, total: number}} range `first` counts from 0
 * @param {(step: number) => unknown} turn
 */
export function pager({ first, shown, total }, turn) {
  const [from, to, all] = [Math.min(first + 1, total), first + shown, total].map(format.count);
  return h(
    "div.pager",
    {},
    h("span", {}, shown > 0 ? `${from}–${to} of ${all}` : `${all} in all`),
    button("Previous", () => turn(-1), { isOff: first === 0, "data-shortcut": "[" }),
    button("Next", () => turn(1), { isOff: first + shown >= total, "data-shortcut": "]" }),
  );
}

/**
 * @template T
 * @typedef {object} Source
 * @property {() => string} path
 * @property {Column<T>[]} columns
 * @property {(item: T) => unknown} key
 * @property {string} nothing what to say if there are none
 * @property {string[]} [fields] to ask for, if not all
 * @property {string} [order] the usual sort, with a minus if it descends
 * @property {number} [pageSize]
 * @property {string[]} [flags] further choices that go to the broker
 */

/** @template T */
export class Listing {
  /** @type {T[]} */
  items = [];
  /** @type {{first: number, shown: number, total: number} | null} */
  range = null;
  #typing = 0;
  /** The choices that `items` answer. */
  #loadedFor = "";

  /**
   * @param {Source<T>} source
   * @param {URLSearchParams} choices the page's own, if they belong in its address
   */
  constructor(source, choices = new URLSearchParams()) {
    this.source = source;
    this.choices = choices;
  }

  get #order() {
    return this.choices.get("sort") ?? this.source.order ?? "";
  }

  get #page() {
    return Math.max(Math.floor(Number(this.choices.get("page"))) || 1, 1);
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<void>}
   */
  async load(signal) {
    const { path, fields, flags = [], pageSize = 50 } = this.source;
    const filter = this.choices.get("filter") ?? "";
    const pattern = /^\/(.+)\/$/.exec(filter)?.[1];
    const page = this.#page;
    const asked = String(this.choices);
    try {
      const answer = await get(path(), signal, {
        page,
        page_size: pageSize,
        name: pattern ?? filter,
        use_regex: pattern !== undefined,
        sort: this.#order.replace("-", ""),
        sort_reverse: this.#order.startsWith("-"),
        columns: fields?.join(),
        ...Object.fromEntries(flags.map((flag) => [flag, this.choices.get(flag)])),
      });
      this.items = answer.items;
      this.#loadedFor = asked;
      const first = (page - 1) * pageSize;
      this.range = { first, shown: this.items.length, total: answer.filtered_count };
    } catch (error) {
      if (!(error instanceof ApiError && error.message === "page_out_of_range")) throw error;
      this.choices.delete("page");
      await this.load(signal);
    }
  }

  /**
   * Any choice but a page leads back to the first page.
   * @param {string} name
   * @param {string} value
   */
  choose(name, value) {
    this.choices.delete("page");
    if (value) this.choices.set(name, value);
    else this.choices.delete(name);
    clearTimeout(this.#typing);
    this.#typing = setTimeout(() => polling.page?.refresh(), name === "filter" ? TYPING_MS : 0);
  }

  /** @param {string} label */
  filterBox(label) {
    return h("input.filter", {
      type: "search",
      value: this.choices.get("filter"),
      placeholder: `${label}, or /regex/`,
      spellcheck: "false",
      "aria-label": label,
      "data-shortcut": "/",
      oninput: withControl(({ value }) => this.choose("filter", value)),
    });
  }

  /**
   * Numbers start with the largest, which are the ones that people look for.
   * @param {Column<T>} column
   */
  #header(column) {
    const { title, kind, sort } = column;
    if (!sort) return plainHeader(column);
    const [first, second] = kind === "number" ? [`-${sort}`, sort] : [sort, `-${sort}`];
    const direction = { [sort]: "ascending", [`-${sort}`]: "descending" }[this.#order];
    return h(
      "th",
      { scope: "col", class: kind, "aria-sort": direction },
      button(title, () => this.choose("sort", this.#order === first ? second : first)),
    );
  }

  /**
   * For a page that is this list.
   * @param {Child[]} controls
   */
  card(...controls) {
    const total = h("span.total", {}, `${format.count(this.range?.total)} found`);
    const isBehind = this.#loadedFor !== String(this.choices);
    return h(
      "section.card",
      { "aria-busy": String(isBehind) },
      h("header", {}, controls, total),
      this.view(),
    );
  }

  view() {
    const { columns, key, nothing, flags = [] } = this.source;
    if (!this.range) return null;
    const isNarrowed = ["filter", ...flags].some((name) => this.choices.has(name));
    if (this.range.total === 0) return empty(isNarrowed ? "Nothing matches." : nothing);
    const page = this.#page;
    return [
      table(columns, this.items, key, (column) => this.#header(column)),
      this.range.shown < this.range.total &&
        pager(this.range, (step) => this.choose("page", String(page + step))),
    ];
  }
}
