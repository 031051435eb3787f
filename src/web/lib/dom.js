// Views describe elements, and `render` makes the document match. A string only ever becomes a text node.

/**
 * @typedef {{ tag: string, props: Props, children: Child[] }} View
 * @typedef {View | string | number | false | null | undefined | Children} Child
 * @typedef {Child[]} Children
 * @typedef {Record<string, unknown>} Props
 *   Attributes, `on…` listeners and `--…` CSS variables, with `key`, and `mounted` and `drawn`, which get the element.
 */

const SVG_TAGS = ["svg", "path"];

/** @type {WeakMap<Node, { key: string, view: View | string }>} */
const shown = new WeakMap();
/** @type {(() => void)[]} */
const hooks = [];

/** @type {(selector: string, props?: Props, ...children: Child[]) => View} */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return { tag: tag || "div", props: { ...props, class: names || null }, children };
}

/**
 * Elements stay where their key, or else their place, is the same, so typing and scrolling are undisturbed.
 * @type {(root: Element, view: Child) => void}
 */
export function render(root, view) {
  patchChildren(root, [view]);
  for (const hook of hooks.splice(0)) hook();
}

/** @type {(parent: Element, children: Child[]) => void} */
function patchChildren(parent, children) {
  const wanted = keyed(children, "", new Map());
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const key = shown.get(node)?.key ?? "";
    if (wanted.has(key)) kept.set(key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [key, view] of wanted) {
    const node = kept.get(key) ?? create(view);
    const before = shown.get(node)?.view;
    shown.set(node, { key, view });
    if (view !== before) {
      if (typeof view === "string") node.textContent = view;
      else patch(node, typeof before === "object" ? before.props : null, view);
    }
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @type {(children: Child[], path: string, all: Map<string, View | string>) => Map<string, View | string>} */
function keyed(children, path, all) {
  children.forEach((child, place) => {
    if (Array.isArray(child)) keyed(child, `${path}${place}.`, all);
    else if (child && typeof child === "object")
      all.set(`${path}${child.props.key ?? place}<${child.tag}`, child);
    else if (child || child === 0) all.set(`${path}${place}`, String(child));
  });
  return all;
}

/** @type {(view: View | string) => Node} */
function create(view) {
  if (typeof view === "string") return document.createTextNode("");
  if (SVG_TAGS.includes(view.tag)) return document.createElementNS("http://www.w3.org/2000/svg", view.tag);
  return document.createElement(view.tag);
}

/** @type {(element: HTMLElement, before: Props | null, view: View) => void} */
function patch(element, before, { props, children }) {
  for (const name in { ...before, ...props }) {
    const value = props[name];
    if (value === before?.[name] || ["key", "mounted", "drawn"].includes(name)) continue;
    if (name.startsWith("on")) Reflect.set(element, name, value || null);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value ?? ""));
    else if (value === false || value === null || value === undefined) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  patchChildren(element, children);
  for (const hook of [!before && props.mounted, props.drawn]) {
    if (typeof hook === "function") hooks.push(() => hook(element));
  }
}
