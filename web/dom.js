// Views describe elements, and `patch` changes only what differs, so that focus, selection and
// what was typed survive a refresh. A string only ever becomes a text node or an attribute.

/**
 * `key` identifies an element among its siblings, `on...` are listeners, and `checked` and
 * `selected` are properties. The rest are attributes, of which null and false are left out.
 * @typedef {Record<string, unknown>} Props
 * @typedef {{tag: string, props: Props, children: Child[]}} View
 * @typedef {View | string | number | boolean | null | undefined | Children} Child
 * @typedef {{[index: number]: Child, length: number, map: Function}} Children
 */

const SVG = "http://www.w3.org/2000/svg";
const SVG_TAGS = new Set(["svg", "path"]);
const PROPERTIES = new Set(["checked", "selected", "indeterminate"]);

/** @type {WeakMap<Node, {key: string, props: Props}>} */
const drawn = new WeakMap();
/** @type {() => Child} */
let rootView = () => null;
let isRedrawDue = false;

/**
 * @param {string} selector a tag and its classes, as in "td.number"
 * @param {Props} [props]
 * @param {Child[]} children
 * @returns {View}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: names || null }, children };
}

/** @param {() => Child} view */
export function mount(view) {
  rootView = view;
  redraw();
}

/** Listeners need not call this. */
export function redraw() {
  if (isRedrawDue) return;
  isRedrawDue = true;
  queueMicrotask(redrawNow);
}

export function redrawNow() {
  isRedrawDue = false;
  patch(/** @type {Element} */ (document.getElementById("app")), [rootView()]);
}

/**
 * Without a key, a child is known by its place in the nested lists, in which holes count.
 * @param {Child} child
 * @param {string} place
 * @returns {[string, View | string][]}
 */
function flatten(child, place) {
  if (Array.isArray(child)) return child.flatMap((each, i) => flatten(each, `${place}.${i}`));
  if (child === null || child === undefined || typeof child === "boolean") return [];
  if (typeof child !== "object") return [[place, String(child)]];
  const view = /** @type {View} */ (child);
  return [[`${view.tag} ${view.props.key ?? place}`, view]];
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
function patch(parent, children) {
  const wanted = new Map(flatten(children, ""));
  /** @type {Map<string, ChildNode>} */
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const key = drawn.get(node)?.key;
    if (key !== undefined && wanted.has(key)) kept.set(key, node);
    else node.remove();
  }

  let next = parent.firstChild;
  for (const [key, view] of wanted) {
    const node = kept.get(key) ?? create(view);
    if (node === next || isInUse(node)) next = node.nextSibling;
    else parent.insertBefore(node, next);
    update(node, key, view);
  }
}

/**
 * Moving such a node would drop the focus or the selection, so the others move around it. Only
 * one node can stay put in that way, and the focus comes first.
 * @param {Node} node
 */
function isInUse(node) {
  const focused = document.activeElement;
  const hasFocusHere = node.parentNode?.contains(focused) && node.parentNode !== focused;
  return node.contains(hasFocusHere ? focused : (getSelection()?.anchorNode ?? null));
}

/** @param {View | string} view */
function create(view) {
  if (typeof view === "string") return document.createTextNode(view);
  return SVG_TAGS.has(view.tag)
    ? document.createElementNS(SVG, view.tag)
    : document.createElement(view.tag);
}

/**
 * @param {Node} node
 * @param {string} key
 * @param {View | string} view
 */
function update(node, key, view) {
  if (typeof view === "string") {
    drawn.set(node, { key, props: {} });
    if (node.nodeValue !== view) node.nodeValue = view;
    return;
  }
  const element = /** @type {Element} */ (node);
  const old = drawn.get(node)?.props ?? {};
  drawn.set(node, { key, props: view.props });
  for (const name of Object.keys({ ...old, ...view.props })) {
    if (name !== "key" && view.props[name] !== old[name]) setProp(element, name, view.props[name]);
  }
  patch(element, view.children);
}

/**
 * @param {Element} element
 * @param {string} name
 * @param {unknown} value
 */
function setProp(element, name, value) {
  if (name.startsWith("on")) element.addEventListener(name.slice(2), dispatch);
  else if (PROPERTIES.has(name)) Reflect.set(element, name, Boolean(value));
  else if (value === null || value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : String(value));
}

/** @param {Event} event */
async function dispatch(event) {
  const listener = drawn.get(/** @type {Node} */ (event.currentTarget))?.props[`on${event.type}`];
  if (typeof listener !== "function") return;
  const work = listener(event);
  redraw();
  if (work instanceof Promise) await work.finally(redraw);
}

/**
 * Makes a listener that is given the control.
 * @param {(control: HTMLInputElement) => unknown} listener
 * @returns {(event: Event) => unknown}
 */
export function withControl(listener) {
  return (event) => listener(/** @type {HTMLInputElement} */ (event.currentTarget));
}
