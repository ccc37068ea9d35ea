const drawn = new WeakMap();

/** @typedef {Node | string | number | false | null | undefined} Child A falsy child is left out. */

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function byIdAs(id, kind) {
  const node = document.getElementById(id);
  if (node instanceof kind) return node;
  throw new Error(`The page has no ${kind.name} with the id ${id}.`);
}

/** @param {string} id */
export const byId = (id) => byIdAs(id, HTMLElement);

/** @param {(Child | Child[])[]} children */
const present = (children) =>
  children.flat().flatMap((child) => (child instanceof Node ? child : child ? `${child}` : []));

/**
 * `element("p.muted", {title}, "text")`. A string child becomes a text node, so it is never parsed as markup.
 * @param {string} selector
 * @param {object} properties
 * @param {...(Child | Child[])} children
 */
export function element(selector, properties = {}, ...children) {
  const [tag = "", ...classes] = selector.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  if (classes.length > 0) node.classList.add(...classes);
  node.append(...present(children));
  return node;
}

/**
 * Replaces the children of `node`. The focus moves to the element with the same `name` or `href`, or else to `node`.
 * @param {HTMLElement} node
 * @param {...(Child | Child[])} children
 */
export function fill(node, ...children) {
  const focused = node.contains(document.activeElement) ? document.activeElement : null;
  const nodes = present(children);
  // Reinserting the same element would lose its selection and its scroll position.
  if (nodes.length === 1 && node.childNodes.length === 1 && nodes[0] === node.firstChild) return;
  node.replaceChildren(...nodes);
  if (!focused) return;
  // An empty element is not shown, and so cannot hold the focus.
  if (nodes.length === 0) return focus(node.parentElement ?? node);
  /** @param {Element} each */
  const keyOf = (each) => each.getAttribute("name") ?? each.getAttribute("href");
  const candidates = [...node.querySelectorAll("[name], [href]")];
  const heir = node.contains(focused) ? focused : candidates.find((each) => keyOf(each) === keyOf(focused));
  focus(heir instanceof HTMLElement ? heir : node);
}

/**
 * Redraws `node` only when `data` has changed, so that selection and open sections outlive an update.
 * @template Data
 * @param {HTMLElement} node
 * @param {Data} data
 * @param {(data: Data) => Child | Child[]} build
 */
export function draw(node, data, build) {
  const signature = JSON.stringify([data]);
  if (drawn.get(node) !== signature) fill(node, build(data));
  drawn.set(node, signature);
  return node;
}

/**
 * Makes `nodes` the children of `parent`, without moving the nodes that are already in place.
 * @param {HTMLElement} parent
 * @param {Element[]} nodes
 */
export function arrange(parent, nodes) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  const wanted = new Set(nodes);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  for (const [index, node] of nodes.entries()) {
    if (parent.children[index] !== node) parent.insertBefore(node, parent.children[index] ?? null);
  }
  // Moving an element takes its focus away.
  if (focused instanceof HTMLElement && focused !== document.activeElement)
    focus(focused.isConnected ? focused : parent);
}

/**
 * Focuses any element, without scrolling.
 * @param {HTMLElement} node
 */
export function focus(node) {
  if (node.tabIndex < 0) node.tabIndex = -1;
  node.focus({ preventScroll: true });
}

/**
 * Calls `act` once, when `node` comes within a screen's height of the view.
 * @type {(node: Element, act: () => void) => void}
 */
export function whenNear(node, act) {
  /** @type {IntersectionObserverCallback} */
  const onChange = (entries, observer) => {
    if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
    observer.disconnect();
    act();
  };
  new IntersectionObserver(onChange, { rootMargin: "100% 0px" }).observe(node);
}
