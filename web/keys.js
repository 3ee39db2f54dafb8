// Shortcuts. An element with `data-shortcut` answers to those keys while it is on the page.
import { h, withControl } from "./dom.js";
import { ask, checkbox } from "./forms.js";
import { refreshAll } from "./poller.js";

const TURNED_OFF = "stoatmq.no-shortcuts";

/** @type {Record<string, () => unknown>} */
const commands = { j: () => moveRow(1), k: () => moveRow(-1), r: refreshAll };
let prefix = "";

/** @param {number} step */
function moveRow(step) {
  const rows = [...document.querySelectorAll("main tbody tr:not(.detail)")];
  const index = rows.findIndex((row) => row.contains(document.activeElement));
  const row = rows[index < 0 ? 0 : index + step];
  if (!(row instanceof HTMLElement)) return;
  /** @type {HTMLElement | null} */
  const control = row.querySelector(".main a, .main button");
  if (!control) row.tabIndex = -1;
  (control ?? row).focus();
}

/** @param {string} keys */
function press(keys) {
  const selector = `[data-shortcut="${CSS.escape(keys)}"]`;
  const focused = document.activeElement;
  const near = focused?.closest("tr")?.querySelector(selector);
  const target = near ?? focused?.closest("section")?.querySelector(selector);
  const element = target ?? document.querySelector(`${selector}:not(tr *)`);
  if (element instanceof HTMLInputElement && element.type !== "checkbox") {
    element.focus();
    element.select();
  } else if (element instanceof HTMLElement) {
    element.click();
  } else {
    commands[keys]?.();
  }
  return element !== null || keys in commands;
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const { key, target } = event;
  if (!(target instanceof HTMLElement) || document.querySelector("dialog")) return;
  if (target.matches("input:not([type=checkbox]), textarea, select")) {
    if (key === "ArrowDown" && target.matches(".filter")) moveRow(1);
    return;
  }
  const isChord = (event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isChord || event.metaKey || key?.length !== 1 || localStorage.getItem(TURNED_OFF)) return;
  const keys = prefix + key;
  prefix = keys === "g" ? "g " : "";
  if (press(keys)) event.preventDefault();
}

/** @param {[string, string][]} places the keys of each page, and its title */
export function showShortcuts(places) {
  const others = [
    ["/", "Filter"],
    ["j k", "Next row, previous row"],
    ["Enter", "Open the row"],
    ["x", "Select the message"],
    ["[ ]", "Previous page, next page"],
    ["r", "Refresh now"],
    ["p", "Pause or resume"],
    ["t", "Change the theme"],
  ];
  const list = (/** @type {string[][]} */ rows) =>
    h(
      "dl.shortcuts",
      {},
      rows.map(([keys, meaning]) => [
        h(
          "dt",
          {},
          keys.split(" ").map((key) => h("kbd", {}, key)),
        ),
        h("dd", {}, meaning),
      ]),
    );
  const onchange = withControl(({ checked }) =>
    localStorage.setItem(TURNED_OFF, checked ? "" : "1"),
  );
  ask({
    title: "Keyboard shortcuts",
    content: [
      h("div.pair", {}, list(places), list(others)),
      checkbox("Use these shortcuts", { checked: !localStorage.getItem(TURNED_OFF), onchange }),
    ],
  });
}
