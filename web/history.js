// The broker gives totals as of now. Rates and charts come from the readings that this tab took.

export const HISTORY_MS = 10 * 60_000;
// Readings that are further apart have a gap between them, as when the tab was hidden.
const GAP_MS = 45_000;
// A rate over less than this is mostly noise.
const STEP_MIN_MS = 900;

/**
 * @typedef {Record<string, number | undefined>} Figures
 * @typedef {{time: number, levels: Figures, totals: Figures, rates: Figures, follows: boolean}} Reading
 */

export class History {
  /** @type {Reading[]} */
  readings = [];

  /** @param {number} keptMs */
  constructor(keptMs = HISTORY_MS) {
    this.keptMs = keptMs;
  }

  /**
   * @param {Figures} levels
   * @param {Figures} totals which only grow, but for a restart
   */
  add(levels, totals = {}) {
    const time = Date.now();
    const last = this.readings.at(-1);
    if (last && time >= last.time && time - last.time < STEP_MIN_MS) return;
    const follows = last !== undefined && time > last.time && time - last.time < GAP_MS;
    /** @type {Figures} */
    const rates = {};
    for (const [name, total] of Object.entries(totals)) {
      const growth = Number(total) - (last?.totals[name] ?? 0);
      if (follows && growth >= 0) rates[name] = (growth * 1000) / (time - last.time);
    }
    this.readings = this.readings.filter((old) => old.time < time && time - old.time < this.keptMs);
    this.readings.push({ time, levels, totals, rates, follows });
  }

  /** @param {string} name */
  rate(name) {
    return this.readings.at(-1)?.rates[name];
  }
}

/**
 * RabbitMQ's `message_stats` may leave out what is still 0.
 * @param {Figures} [stats]
 */
export function messageTotals(stats) {
  return {
    publish: 0,
    deliver_get: 0,
    ack: 0,
    redeliver: 0,
    publish_in: 0,
    publish_out: 0,
    ...stats,
  };
}
