// Keeps something fresh while the tab is in view.
import { session } from "./api.js";
import { redraw } from "./dom.js";

const INTERVAL_MS = 2000;
// A slow answer is a busy broker or a long list. Waiting in proportion bounds what a tab costs.
const REST_PER_WORK = 10;
const REST_MAX_MS = 30_000;

/** @type {Set<Poller>} */
const running = new Set();

export const polling = {
  isPaused: false,
  /** @type {Poller | null} of the page that is open */
  page: null,
};

export class Poller {
  /** @type {unknown} of the latest attempt */
  error = null;
  /** When an attempt last succeeded, or 0. */
  loadedAt = 0;
  #load;
  #timer = 0;
  #attempt = new AbortController();

  /** @param {(signal: AbortSignal) => Promise<unknown>} load */
  constructor(load) {
    this.#load = load;
  }

  /** Loads at once, in place of an attempt that is under way, and then goes on. */
  async refresh() {
    this.stop();
    running.add(this);
    const { signal } = (this.#attempt = new AbortController());
    const startedAt = performance.now();
    const error = await this.#load(signal).then(
      () => null,
      (reason) => reason,
    );
    if (signal.aborted) return;
    this.error = error;
    if (!error) this.loadedAt = Date.now();
    const restMs = Math.min((performance.now() - startedAt) * REST_PER_WORK, REST_MAX_MS);
    this.#timer = setTimeout(() => isWanted() && this.refresh(), Math.max(INTERVAL_MS, restMs));
    redraw();
  }

  stop() {
    running.delete(this);
    clearTimeout(this.#timer);
    this.#attempt.abort();
  }
}

function isWanted() {
  return session.user !== null && !document.hidden && !polling.isPaused;
}

export async function refreshAll() {
  if (session.user) await Promise.all([...running].map((poller) => poller.refresh()));
}

export function togglePause() {
  polling.isPaused = !polling.isPaused;
  if (isWanted()) refreshAll();
}

document.addEventListener("visibilitychange", () => isWanted() && refreshAll());
