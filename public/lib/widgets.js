import { element } from "./dom.js";
import { revealed } from "./format.js";

/** @import { TracedCall } from "../../src/goal/trace.ts" */
/** @import { Child } from "./dom.js" */

/** @type {Record<string, string>} */
const WORDS = { budget_limited: "out of budget", approval: "needs approval", proposal: "new terms proposed" };

/**
 * A status, or the kind of a need.
 * @param {string} state
 */
export function badge(state, label = WORDS[state] ?? state) {
  return element(`span.badge.is-${state}`, {}, label);
}

/** @type {(value: number, max: number, label: string) => HTMLElement} */
export const meter = (value, max, label) => element("progress", { value, max, ariaLabel: label });

/** @type {(title: string, ...content: (Child | Child[])[]) => HTMLElement} */
export const section = (title, ...content) => element("section.card.stack", {}, element("h2", {}, title), ...content);

/**
 * A link to another website, which opens in a new tab. An address that is not http(s) stays text.
 * @type {(href: string, ...content: (Child | Child[])[]) => HTMLElement}
 */
export function outsideLink(href, ...content) {
  if (!/^https?:\/\//i.test(href)) return element("span", {}, ...content);
  return element("a.link", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, ...content);
}

/**
 * A row that expands to show `content`.
 * @type {(tool: string, subject: string, result: Child, content: Child) => HTMLElement}
 */
export function step(tool, subject, result, content) {
  const summary = element(
    "summary",
    {},
    element("b", {}, tool),
    element("span.subject", {}, revealed(subject)),
    result,
  );
  return element("details.step", {}, summary, content);
}

/** @param {TracedCall} call */
export function callStep(call) {
  const tool = call.isReported ? `${call.tool} (its own report)` : call.tool;
  return step(tool, call.summary, (call.failed || call.exitCode) && exitOf(call), outputOf(call.output));
}

/** @param {string} output */
export const outputOf = (output) => element("pre", {}, output || "No output.");

/** @param {{ exitCode?: number | null, timedOut?: boolean, failed?: boolean }} result */
export function exitOf({ exitCode, timedOut, failed }) {
  if (exitCode === 0 && !failed && !timedOut) return badge("complete", "passed");
  return badge("blocked", timedOut ? "timed out" : exitCode ? `exit ${exitCode}` : "failed");
}

/** @param {string} text */
export const warning = (text) => element("p.callout.prose.is-paused", {}, `⚠ ${text}`);
