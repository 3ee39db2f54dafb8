// Figures and names as people read them. What isn't known is a dash.

export const UNKNOWN = "–";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const fine = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
// Controls, and the marks that change the direction of text or take no room.
const UNSEEN = /[\p{Cc}\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]/gu;

/** @typedef {number | null | undefined} Figure */

/** @param {Figure} value */
export function count(value) {
  return typeof value === "number" ? whole.format(value) : UNKNOWN;
}

/** @param {Figure} value */
export function rate(value) {
  return typeof value === "number" ? (value < 10 ? fine : whole).format(value) : UNKNOWN;
}

/** @param {number} value */
export function short(value) {
  return compact.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function several(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {Figure} value */
export function bytes(value) {
  if (typeof value !== "number") return UNKNOWN;
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), units.length - 1);
  return `${rate(value / 1024 ** power)} ${units[power]}`;
}

/** @param {Figure} ms */
export function duration(ms) {
  if (typeof ms !== "number") return UNKNOWN;
  const seconds = Math.floor(Math.max(ms, 0) / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 24) return `${Math.floor(hours / 24)} d ${hours % 24} h`;
  if (hours > 0) return `${hours} h ${minutes % 60} min`;
  if (minutes > 0) return `${minutes} min`;
  return seconds > 0 ? `${seconds} s` : "< 1 s";
}

/** @param {number | string} time */
export function clock(time) {
  return new Date(time).toLocaleTimeString("en-GB");
}

/**
 * In the browser's time zone. Sweden writes dates as ISO 8601 does.
 * @param {number | string | null | undefined} time
 */
export function moment(time) {
  return time ? new Date(time).toLocaleString("sv") : UNKNOWN;
}

/**
 * Spells out the characters with which one name could pass for another.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(UNSEEN, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** @param {unknown} value */
export function literal(value) {
  return visible(typeof value === "string" && value !== "" ? value : JSON.stringify(value));
}

/**
 * Changes only the space between tokens, where parsing would round numbers and merge keys. Other
 * text comes back as it is.
 * @param {string} text
 */
export function indentJson(text) {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, 20))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    if (["{", "[", ","].includes(token)) return token + newLine();
    if (["}", "]"].includes(token)) return newLine() + token;
    return token === ":" ? ": " : token.trim();
  });
}

/** @param {string} base64 */
export function hexDump(base64) {
  const rows = atob(base64).match(/.{1,16}/gs) ?? [];
  const lines = rows.map((row, i) => {
    const pairs = [...row].map((byte) => byte.charCodeAt(0).toString(16).padStart(2, "0"));
    const offset = (i * 16).toString(16).padStart(6, "0");
    return `${offset}  ${pairs.join(" ").padEnd(47)}  ${row.replace(/[^ -~]/g, ".")}`;
  });
  return lines.join("\n");
}
