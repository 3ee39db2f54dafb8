// Peeking into a queue, and sending its dead letters back. The list changes only when asked to,
// so that it holds still while it is read.
import { at, get, reasonOf, send } from "../api.js";
import { h, redraw, withControl } from "../dom.js";
import * as format from "../format.js";
import { ask } from "../forms.js";
import { pager } from "../table.js";
import * as ui from "../widgets.js";

/**
 * @import {Message, Queue} from "../types.js"
 * @typedef {{queue: string, reason: string, count: number}} Death
 * @typedef {{redriven: number, skipped: number, reasons: {reason: string, queue?: string}[]}} Outcome
 */

const PAGE_SIZE = 10;
const BODY_SHOWN_MAX_BYTES = 16_384;
const PREVIEW_CHARACTERS = 200;

/**
 * @param {Message} message
 * @returns {Death | undefined} the latest
 */
function deathOf({ properties }) {
  const deaths = properties.headers?.["x-death"];
  const death = Array.isArray(deaths) ? deaths[0] : undefined;
  // A publisher can set this header to anything.
  return typeof death?.queue === "string" && typeof death.reason === "string" ? death : undefined;
}

/** @param {Message} message */
function preview({ payload, payload_encoding: encoding }) {
  if (payload === "") return ui.none("empty");
  if (encoding === "base64") return ui.none("binary");
  return h("code", {}, format.visible(payload.slice(0, PREVIEW_CHARACTERS).replace(/\s+/g, " ")));
}

/**
 * @param {string} vhost
 * @param {Message} message
 */
function detail(vhost, message) {
  const { headers, ...properties } = message.properties;
  const { payload, payload_bytes: size } = message;
  const isBinary = message.payload_encoding === "base64";
  const body = isBinary ? format.hexDump(payload) : format.indentJson(payload);
  const isCut = size > BODY_SHOWN_MAX_BYTES;
  return h(
    "div.pair",
    {},
    h(
      "div",
      {},
      h("pre", { tabindex: 0, role: "group", "aria-label": "Body" }, body),
      isCut && ui.none(`The first ${format.bytes(BODY_SHOWN_MAX_BYTES)} of ${format.bytes(size)}.`),
    ),
    ui.facts({
      Exchange: ui.exchangeLink(vhost, message.exchange),
      "Routing key": ui.code(message.routing_key),
      Redelivered: message.redelivered ? "yes" : "no",
      Properties: ui.pairs(properties),
      Headers: ui.pairs(headers),
    }),
  );
}

/** @param {Outcome} outcome */
function skips({ skipped, reasons }) {
  const texts = reasons.map(({ reason, queue }) => (queue ? `${reason} (${queue})` : reason));
  const distinct = [...new Set(texts)].map(format.visible);
  return ui.notice("warn", `${format.several(skipped, "message")} stayed:`, distinct.join("; "));
}

export class Messages {
  /** @type {{total: number, offset: number, items: Message[]} | null} */
  #page = null;
  /** @type {Set<string>} */
  #selected = new Set();
  /** @type {Set<string>} */
  #opened = new Set();
  /** @type {Outcome | null} */
  #outcome = null;
  #error = "";
  #peekedAt = 0;
  /** @type {AbortController | null} */
  #attempt = null;

  /**
   * @param {string} vhost
   * @param {string} name
   */
  constructor(vhost, name) {
    this.vhost = vhost;
    this.name = name;
  }

  /**
   * Looks the first time, and when an empty queue has filled.
   * @param {Queue} queue
   */
  notice(queue) {
    if (!this.#attempt || (this.#page?.total === 0 && queue.messages_ready > 0)) this.#peek(0);
  }

  reload() {
    return this.#peek(this.#page?.offset ?? 0);
  }

  startOver() {
    this.#selected.clear();
    return this.#peek(0);
  }

  /**
   * @param {number} offset
   * @returns {Promise<void>}
   */
  async #peek(offset) {
    this.#attempt?.abort();
    const { signal } = (this.#attempt = new AbortController());
    try {
      const query = { offset, count: PAGE_SIZE, truncate: BODY_SHOWN_MAX_BYTES };
      const page = await get(at("queues", this.vhost, this.name, "messages"), signal, query);
      if (offset > 0 && offset >= page.total)
        return this.#peek(Math.max(page.total - PAGE_SIZE, 0));
      this.#page = page;
      this.#peekedAt = Date.now();
      this.#error = "";
    } catch (error) {
      if (!signal.aborted) this.#error = reasonOf(error);
    }
    redraw();
  }

  /** @param {string[]} [ids] or else all */
  #redrive(ids) {
    const what = ids ? format.several(ids.length, "message") : "all dead letters";
    ask({
      title: `Redrive ${what}?`,
      content: h("p", {}, "Each leaves this queue, and goes back to the one in which it died."),
      verb: "Redrive",
      act: async () => {
        const path = at("queues", this.vhost, this.name, "redrive");
        /** @type {Outcome} */
        const outcome = await send("POST", path, ids ? { ids } : { all: true });
        this.#outcome = outcome;
        this.#selected.clear();
        await this.reload();
        return `Sent ${format.several(outcome.redriven, "message")} back.`;
      },
    });
  }

  /**
   * @param {Message[]} messages
   * @param {import("../dom.js").Props} props
   */
  #selector(messages, props) {
    const count = messages.filter(({ id }) => this.#selected.has(id)).length;
    const onchange = withControl(({ checked }) => {
      for (const { id } of messages) this.#selected[checked ? "add" : "delete"](id);
    });
    const checked = count === messages.length;
    const indeterminate = count > 0 && !checked;
    return h("input", { type: "checkbox", checked, indeterminate, onchange, ...props });
  }

  /**
   * @param {Message} message
   * @param {number} place from 1
   * @param {boolean} hasDead
   */
  #rows(message, place, hasDead) {
    const { id } = message;
    const death = deathOf(message);
    const isOpen = this.#opened.has(id);
    const toggle = () => this.#opened[isOpen ? "delete" : "add"](id);
    const selection = { "aria-label": `Select message ${place}`, "data-shortcut": "x" };
    const cells = [
      hasDead && h("td.tick", {}, death && this.#selector([message], selection)),
      h("td.number.faint", {}, format.count(place)),
      h("td.main", {}, ui.button(preview(message), toggle, { "aria-expanded": String(isOpen) })),
      h("td", {}, ui.code(message.routing_key)),
      hasDead &&
        h(
          "td",
          {},
          death && [ui.link(["queues", this.vhost, death.queue]), ui.badge(death.reason)],
        ),
      h("td.number", {}, format.bytes(message.payload_bytes)),
      h("td.number", {}, format.duration(message.age_ms + Date.now() - this.#peekedAt)),
    ];
    const colspan = cells.filter(Boolean).length;
    return [
      h("tr", { key: id, class: this.#selected.has(id) && "selected" }, cells),
      isOpen &&
        h("tr.detail", { key: `${id}.` }, h("td", { colspan }, detail(this.vhost, message))),
    ];
  }

  /**
   * @param {{total: number, offset: number, items: Message[]}} page
   * @param {Message[]} dead
   */
  #table({ total, offset, items }, dead) {
    const hasDead = dead.length > 0;
    const head = [
      hasDead && h("th.tick", {}, this.#selector(dead, { "aria-label": "Select all shown" })),
      h("th.number", {}, "No."),
      h("th.main", {}, "Body"),
      h("th", {}, "Routing key"),
      hasDead && h("th", {}, "Died in"),
      h("th.number", {}, "Size"),
      h("th.number", {}, "Age"),
    ];
    const rows = items.map((message, i) => this.#rows(message, offset + i + 1, hasDead));
    const turn = (/** @type {number} */ step) =>
      this.#peek(step > 0 ? offset + items.length : Math.max(offset - PAGE_SIZE, 0));
    return [
      h(
        "div.scroller.messages",
        {},
        h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows)),
      ),
      items.length < total && pager({ first: offset, shown: items.length, total }, turn),
    ];
  }

  view() {
    const page = this.#page;
    const dead = page?.items.filter(deathOf) ?? [];
    const ids = [...this.#selected];
    const jump = h("input.place", {
      type: "number",
      min: 1,
      placeholder: "Go to no.",
      "aria-label": "Go to message number",
      onchange: withControl(({ value }) => this.#peek(Math.max(Math.floor(Number(value)) - 1, 0))),
    });
    const selection = ids.length > 0 ? `${format.count(ids.length)} selected` : "selected";
    const actions = [
      (page?.total ?? 0) > PAGE_SIZE && jump,
      ui.button("Reload", () => this.reload()),
      (dead.length > 0 || ids.length > 0) && [
        ui.button(`Redrive ${selection}`, () => this.#redrive(ids), { isOff: ids.length === 0 }),
        ui.button("Redrive all", () => this.#redrive()),
      ],
    ];
    return ui.card(
      "Messages",
      actions,
      this.#error !== "" && ui.notice("bad", "The messages can't be shown.", this.#error),
      this.#outcome && this.#outcome.skipped > 0 && skips(this.#outcome),
      page && (page.items.length > 0 ? this.#table(page, dead) : ui.empty("No message is ready.")),
    );
  }
}
