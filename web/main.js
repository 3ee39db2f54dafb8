// Opens the page that the address names, as in #/queues/VHOST/NAME?CHOICES, and keeps it fresh.
import { ApiError, may, reasonOf, resumeSession, session } from "./api.js";
import { broker, brokerPoller, forgetBroker } from "./broker.js";
import { h, mount, redrawNow } from "./dom.js";
import { visible } from "./format.js";
import { closeDialog, overlays } from "./forms.js";
import { onKey } from "./keys.js";
import { loginView } from "./pages/login.js";
import { Poller, polling } from "./poller.js";
import { SECTIONS } from "./sections.js";
import { applyTheme, isOutage, shell } from "./shell.js";
import { empty, heading, notice } from "./widgets.js";

/**
 * @import {Section} from "./sections.js"
 * @import {Page} from "./types.js"
 * @typedef {{section?: Section, page: Page, poller: Poller, path: string}} Visit
 */

/** @type {Visit | null} */
let visit = null;

/**
 * @param {string} title
 * @param {string} text
 * @returns {Page}
 */
function deadEnd(title, text) {
  return { title, load: async () => {}, view: () => [heading(title), empty(text)] };
}

/** @param {string} path */
function segmentsOf(path) {
  try {
    return path.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [path];
  }
}

/** @returns {Visit} */
function openAddress() {
  const [path, query] = location.hash.split("?");
  const [first = "", ...names] = segmentsOf(path);
  const choices = new URLSearchParams(query);
  const section = SECTIONS.find((each) => each.path === first);
  const open = section?.pages[names.length];
  let page = deadEnd("Not found", "There is no page at this address.");
  if (open && may(section.tag)) page = open(choices, ...names);
  else if (open) page = deadEnd("Not allowed", `This page needs the tag ${section.tag}.`);

  const poller = new Poller((signal) => {
    const address = choices.size > 0 ? `${path}?${choices}` : path;
    const isHere = location.hash.split("?")[0] === path;
    if (isHere && address !== location.hash) history.replaceState(null, "", address);
    return page.load(signal);
  });
  polling.page = poller;
  poller.refresh();
  return { section, page, poller, path };
}

function leave() {
  visit?.poller.stop();
  visit = polling.page = null;
  closeDialog();
}

function onNavigation() {
  leave();
  redrawNow();
  document.querySelector("main")?.focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** @param {Visit} visit */
function content({ page, poller: { error, loadedAt } }) {
  if (error instanceof ApiError && error.status === 404) {
    return [heading(visible(page.title)), empty("This doesn't exist, or no longer does.")];
  }
  const isExplained = isOutage(error) && isOutage(brokerPoller.error);
  return [
    Boolean(error) && !isExplained && notice("bad", "This page can't be loaded.", reasonOf(error)),
    loadedAt > 0 ? page.view() : !error && h("p.empty.late", {}, "Loading…"),
  ];
}

function view() {
  if (!session.user) {
    if (visit) queueMicrotask(() => document.querySelector("input")?.focus());
    leave();
    forgetBroker();
    document.title = "StoatMQ";
    return loginView();
  }
  if (!visit && brokerPoller.loadedAt === 0) brokerPoller.refresh();
  visit ??= openAddress();
  const isTroubled = brokerPoller.error || broker.overview?.alarms.length;
  document.title = `${isTroubled ? "(!) " : ""}${visible(visit.page.title)} · StoatMQ`;
  return [shell(visit.section, h("div.page", { key: visit.path }, content(visit))), overlays()];
}

applyTheme();
await resumeSession();
addEventListener("hashchange", onNavigation);
addEventListener("keydown", onKey);
mount(view);
