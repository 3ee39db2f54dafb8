// Forms, the dialog that asks before a change, and the line that says how it went.
import { parseJson, reasonOf } from "./api.js";
import { h, redraw, redrawNow } from "./dom.js";
import { visible } from "./format.js";
import { refreshAll } from "./poller.js";
import { button } from "./widgets.js";

/**
 * @import {Child, Props} from "./dom.js"
 * @typedef {Record<string, string>} Values
 *
 * @typedef {object} Question
 * @property {Child} title
 * @property {Child} content
 * @property {string} [verb] without one, the dialog only informs
 * @property {boolean} [isDangerous]
 * @property {(values: Values) => Promise<string>} [act] returns what to report
 */

const REPORT_MS = 6000;

/** @type {(Question & {form: Form}) | null} */
let open = null;
let report = "";
let reportTimer = 0;

/** Sends one submission at a time, and shows why it failed. */
export class Form {
  error = "";
  isBusy = false;

  /** @param {(values: Values, verb: string) => Promise<unknown>} act */
  constructor(act) {
    this.act = act;
  }

  /** @param {SubmitEvent} event */
  async #submit(event) {
    event.preventDefault();
    if (this.isBusy) return;
    const data = new FormData(/** @type {HTMLFormElement} */ (event.currentTarget));
    this.isBusy = true;
    this.error = "";
    try {
      const values = /** @type {Values} */ (Object.fromEntries(data));
      await this.act(values, event.submitter?.getAttribute("value") ?? "");
    } catch (error) {
      this.error = visible(reasonOf(error));
    }
    this.isBusy = false;
  }

  /**
   * @param {Child} content
   * @param {Child} buttons
   */
  view(content, buttons) {
    return h(
      "form.form",
      { onsubmit: this.#submit.bind(this), "aria-busy": String(this.isBusy) },
      content,
      this.error && h("p.notice.bad", { role: "alert" }, this.error),
      h("div.actions", {}, buttons),
    );
  }
}

/**
 * @param {string} label
 * @param {Child} control
 */
function labelled(label, control) {
  return h("label.field", {}, h("span", {}, label), control);
}

/**
 * @param {string} label
 * @param {string} name
 * @param {Props} props
 */
export function input(label, name, props = {}) {
  return labelled(label, h("input", { name, autocomplete: "off", spellcheck: "false", ...props }));
}

/**
 * @param {string} label
 * @param {string} name
 * @param {Props & {text?: string}} props
 */
export function textArea(label, name, { text, ...props } = {}) {
  return labelled(label, h("textarea", { name, rows: 3, spellcheck: "false", ...props }, text));
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string[]} values
 * @param {string | null} [chosen]
 */
export function select(label, name, values, chosen) {
  return labelled(label, h("select", { name }, options(values, chosen)));
}

/**
 * @param {string[]} values
 * @param {string | null} [chosen]
 */
export function options(values, chosen) {
  return values.map((value) =>
    h("option", { key: value, value, selected: value === chosen }, visible(value)),
  );
}

/**
 * @param {string} label
 * @param {Props} props
 */
export function checkbox(label, props) {
  return h("label.check", {}, h("input", { type: "checkbox", ...props }), label);
}

/**
 * @param {string} label
 * @param {string} text nothing counts as an empty object
 * @returns {Record<string, unknown>}
 */
export function readObject(label, text) {
  let value;
  try {
    value = parseJson(text.trim() || "{}");
  } catch (error) {
    throw new Error(`${label}: ${reasonOf(error)}`, { cause: error });
  }
  if (Object.prototype.toString.call(value) === "[object Object]") return value;
  throw new Error(`${label}: write a JSON object, such as {"name": "value"}`);
}

/** @param {string} text */
export function announce(text) {
  report = visible(text);
  clearTimeout(reportTimer);
  if (text) reportTimer = setTimeout(announce, REPORT_MS, "");
  redraw();
}

/** @param {Question} question */
export function ask(question) {
  const form = new Form(async (values) => {
    announce((await question.act?.(values)) ?? "");
    if (open?.form === form) closeDialog();
    refreshAll();
  });
  open = { ...question, form };
  redrawNow();
  document.querySelector("dialog")?.showModal();
}

export function closeDialog() {
  document.querySelector("dialog")?.close();
  open = null;
}

/** @param {Question & {form: Form}} question */
function dialog({ title, content, verb, isDangerous, form }) {
  return h(
    "dialog",
    { "aria-labelledby": "question", oncancel: closeDialog },
    h("h2", { id: "question" }, title),
    form.view(content, [
      button(verb ? "Cancel" : "Close", closeDialog, { autofocus: !verb }),
      verb && h("button", { class: isDangerous ? "danger solid" : "solid" }, verb),
    ]),
  );
}

export function overlays() {
  return [open && dialog(open), h("div.report", { role: "status" }, report && h("p", {}, report))];
}
