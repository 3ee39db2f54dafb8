// What stands around every page: the navigation, the state of the link, and alarms.
import { ApiError, hasTicket, logOut, may, reasonOf, session } from "./api.js";
import { broker, brokerPoller } from "./broker.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { showShortcuts } from "./keys.js";
import { polling, togglePause } from "./poller.js";
import { SECTIONS } from "./sections.js";
import { button, name, notice, state } from "./widgets.js";

/**
 * @import {Child} from "./dom.js"
 * @import {Section} from "./sections.js"
 */

const THEME = "stoatmq.theme";
const THEMES = ["system", "light", "dark"];

function theme() {
  return localStorage.getItem(THEME) ?? THEMES[0];
}

export function applyTheme() {
  document.documentElement.dataset.theme = theme();
}

function changeTheme() {
  localStorage.setItem(THEME, THEMES[(THEMES.indexOf(theme()) + 1) % THEMES.length]);
  applyTheme();
}

/** @param {unknown} error */
function isSilence(error) {
  return error instanceof ApiError && error.status === 0;
}

/**
 * Also if the node answers, but has no leader to ask.
 * @param {unknown} error
 */
export function isOutage(error) {
  const isUnavailable = error instanceof ApiError && error.status === 503;
  return isSilence(error) || (isUnavailable && broker.cluster !== null);
}

export function brand() {
  return h("div.brand", {}, h("img", { src: "web/icon.svg", alt: "" }), "StoatMQ");
}

/**
 * @param {Section} section
 * @param {boolean} isCurrent
 */
function entry({ path, title, key, total }, isCurrent) {
  const count = total ? broker.overview?.object_totals[total] : undefined;
  return h(
    "a",
    { href: `#/${path}`, "aria-current": isCurrent && "page", "data-shortcut": `g ${key}` },
    title,
    count !== undefined && h("span.faint", { "aria-hidden": "true" }, format.count(count)),
  );
}

function liveness() {
  if (isSilence(brokerPoller.error)) return state("Unreachable", "bad");
  if (isOutage(brokerPoller.error)) return state("No service", "bad");
  return polling.isPaused ? state("Paused", "warn") : state("Live", "good");
}

/** @param {Section | undefined} current */
function sidebar(current) {
  const sections = SECTIONS.filter(({ tag, isHidden }) => may(tag) && !isHidden?.());
  const help = () => showShortcuts(sections.map(({ key, title }) => [`g ${key}`, title]));
  /** @type {(label: Child, key: string, act: () => unknown, hint?: string) => Child} */
  const tool = (label, key, act, hint) =>
    button([label, h("kbd", { "aria-hidden": "true" }, key)], act, {
      "data-shortcut": key,
      title: hint,
    });
  return h(
    "aside.sidebar",
    {},
    brand(),
    h(
      "nav",
      { "aria-label": "Pages" },
      sections.map((each) => entry(each, each === current)),
    ),
    h(
      "div.tools",
      {},
      tool(liveness(), "p", togglePause, polling.isPaused ? "Resume" : "Pause"),
      tool(`Theme: ${theme()}`, "t", changeTheme),
      tool("Shortcuts", "?", help),
      h("div.account", {}, name(session.user?.name), hasTicket() && button("Log out", logOut)),
    ),
  );
}

function banners() {
  const { error, loadedAt } = brokerPoller;
  if (isOutage(error)) {
    const since = loadedAt > 0 && `The figures are from ${format.clock(loadedAt)}. `;
    const next = polling.isPaused ? "Resume to try again." : "This page keeps trying.";
    if (isSilence(error)) return notice("bad", "The broker doesn't answer.", [since, next]);
    const { node, halted } = broker.cluster ?? {};
    const title = ["Node ", name(node), halted ? " has halted:" : " has no service:"];
    return notice("bad", title, [`${format.visible(reasonOf(error))}. `, since, next]);
  }
  return broker.overview?.alarms.map((alarm) =>
    notice("bad", `The ${alarm.name} alarm is on:`, alarm.reason),
  );
}

/**
 * @param {Section | undefined} section
 * @param {Child} content
 */
export function shell(section, content) {
  const skip = () => document.querySelector("main")?.focus();
  return h(
    "div.shell",
    { class: isOutage(brokerPoller.error) && "stale" },
    button("Skip to the content", skip, { class: "skip" }),
    sidebar(section),
    h("main", { tabindex: -1 }, h("div.banners", { role: "alert" }, banners()), content),
  );
}
