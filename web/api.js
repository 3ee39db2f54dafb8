// Calls of the management API, and the login that they carry.

const TICKET = "stoatmq.ticket";
const PATIENCE_MS = 30_000;
const NO_ANSWER = "The broker doesn't answer.";

/**
 * @typedef {{name: string, tags: string[]}} User
 * @typedef {"management" | "policymaker" | "monitoring" | "administrator"} Tag
 */

export class ApiError extends Error {
  /**
   * @param {number} status 0 if there was no answer
   * @param {string} reason
   */
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

export const session = {
  /** @type {User | null} */
  user: null,
  hasExpired: false,
};

/** @param {Tag} tag */
export function may(tag) {
  const tags = session.user?.tags ?? [];
  return tag === "management" || tags.includes(tag) || tags.includes("administrator");
}

/** @param {string[]} segments */
export function at(...segments) {
  return segments.map(encodeURIComponent).join("/");
}

/**
 * Keeps the digits of an integer that a double would round.
 * @param {string} _key
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepDigits(_key, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  const asWritten = Reflect.get(JSON, "rawJSON");
  return isRounded && asWritten ? asWritten(context?.source) : value;
}

/**
 * @param {string} text
 * @returns {any}
 */
export function parseJson(text) {
  return JSON.parse(text, keepDigits);
}

/**
 * @param {Response} response
 * @param {string} text
 */
function refusalOf(response, text) {
  const isJson = response.headers.get("Content-Type") === "application/json";
  const reason = isJson ? JSON.parse(text).reason : text.trim().slice(0, 300);
  // Of a proxy in front of the broker.
  if (response.status === 502 || response.status === 504) return new ApiError(0, NO_ANSWER);
  // A missing right is a 401 too, but with another reason.
  if (reason === "Not_Authorized" && session.user) {
    sessionStorage.removeItem(TICKET);
    Object.assign(session, { user: null, hasExpired: true });
  }
  return new ApiError(response.status, reason || response.statusText);
}

/**
 * @param {string} method
 * @param {string} path under api/
 * @param {{body?: unknown, signal?: AbortSignal, authorization?: string}} options
 * @returns {Promise<any>}
 */
async function request(method, path, { body, signal, authorization }) {
  // The browser would resolve such a segment, and so act on something else.
  if (/(^|\/)\.\.?(\/|\?|$)/.test(path)) {
    throw new ApiError(
      400,
      'A browser can\'t ask for the names "." and "..". Use the command line.',
    );
  }
  const ticket = sessionStorage.getItem(TICKET);
  const headers = new Headers({ "X-Requested-With": "fetch", "Content-Type": "application/json" });
  if (authorization || ticket) headers.set("Authorization", authorization ?? `Bearer ${ticket}`);

  let response, text;
  try {
    response = await fetch(`api/${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
      signal: signal && AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]),
    });
    text = await response.text();
  } catch {
    throw new ApiError(0, NO_ANSWER);
  }
  signal?.throwIfAborted();
  if (!response.ok) throw refusalOf(response, text);
  return text ? parseJson(text) : null;
}

/**
 * @param {string} path
 * @param {AbortSignal} [signal]
 * @param {Record<string, string | number | boolean | null | undefined>} [query] less what is falsy
 */
export function get(path, signal, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value ? [`${name}=${encodeURIComponent(value)}`] : [],
  );
  return request("GET", pairs.length > 0 ? `${path}?${pairs.join("&")}` : path, { signal });
}

/**
 * @param {"PUT" | "POST" | "DELETE"} method
 * @param {string} path
 * @param {unknown} [body]
 */
export function send(method, path, body) {
  return request(method, path, { body });
}

/**
 * A PUT replaces what is there, which a form for something new must not do.
 * @param {string} path
 * @param {string} noun
 */
export async function requireAbsent(path, noun) {
  try {
    await get(path);
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return;
    throw error;
  }
  throw new Error(`That ${noun} exists already. Edit it instead.`);
}

/**
 * @param {string} name
 * @param {string} password
 */
export async function logIn(name, password) {
  const pair = btoa(String.fromCharCode(...new TextEncoder().encode(`${name}:${password}`)));
  const answer = await request("POST", "session", { authorization: `Basic ${pair}` });
  sessionStorage.setItem(TICKET, answer.ticket);
  Object.assign(session, { user: { name: answer.name, tags: answer.tags }, hasExpired: false });
}

/** With this tab's ticket, or else with a client certificate. */
export async function resumeSession() {
  if (!hasTicket() && location.protocol !== "https:") return;
  try {
    session.user = await get("whoami");
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) sessionStorage.removeItem(TICKET);
  }
}

export function hasTicket() {
  return sessionStorage.getItem(TICKET) !== null;
}

/** The tab forgets its ticket even if the broker can't be told. */
export async function logOut() {
  const revoking = send("DELETE", "session");
  sessionStorage.removeItem(TICKET);
  session.user = null;
  await revoking.catch(() => {});
}

/** @param {unknown} error */
export function reasonOf(error) {
  return error instanceof Error ? error.message : String(error);
}
