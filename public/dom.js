const drawn = new WeakMap();
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const byId = (id) => document.getElementById(id);

/** `element("p.muted", {title}, "text")`. A string child becomes a text node, so nothing is ever read as markup. */
export function element(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  node.append(...children.flat().filter(Boolean));
  return node;
}

/** Redraws `node` only when `data` has changed, so that focus, selection and open sections outlive an update. */
export function draw(node, data, build) {
  const signature = JSON.stringify([data]);
  if (drawn.get(node) !== signature) node.replaceChildren(...[build(data)].flat().filter(Boolean));
  drawn.set(node, signature);
  return node;
}

/** Makes `nodes` the children of `parent`, and leaves alone those that are in place. */
export function arrange(parent, nodes) {
  for (const child of [...parent.children]) if (!nodes.includes(child)) child.remove();
  for (const [index, node] of nodes.entries()) {
    if (parent.children[index] !== node) parent.insertBefore(node, parent.children[index] ?? null);
  }
}

export function badge(state, label = state.replaceAll("_", " ")) {
  return element(`span.badge.is-${state}`, {}, label);
}

export function meter(value, max, label) {
  return element("progress", { value, max, ariaLabel: label });
}

export const amount = (number) => compact.format(number).replace("K", "k");

export function duration(ms) {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function diffBlock(text) {
  const kinds = { "+": "added", "-": "removed", "@": "hunk", d: "header" };
  // The line above these three names the file already.
  const lines = text.replace(/^index .*\n--- .*\n\+\+\+ .*\n/gm, "").trimEnd();
  const block = element("pre.diff");
  for (const line of lines.split("\n")) block.append(element(`span.${kinds[line[0]] ?? "same"}`, {}, `${line}\n`));
  return block;
}

/** The part of Markdown that the gateway itself writes: code, bold and escapes. The rest is shown as typed. */
export function markdown(source) {
  const syntax = /^(`{3,})(.*)\n([\s\S]*?)\n\1$\n?|\\([!-/:-@[-`{-~])|(`+)(.+?)\5(?!`)|\*\*(\S.*?)\*\*/gm;
  const nodes = [];
  let end = 0;
  for (const match of source.matchAll(syntax)) {
    const [whole, fence, language, block, escaped, , code, bold] = match;
    nodes.push(source.slice(end, match.index));
    if (fence) nodes.push(language === "diff" ? diffBlock(block) : element("pre", {}, block));
    else nodes.push(escaped ?? (code ? element("code", {}, code) : element("strong", {}, markdown(bold))));
    end = match.index + whole.length;
  }
  return [...nodes, source.slice(end)];
}
