import type { Button } from "../adapters/adapter.ts";
import type { Request, Section } from "../adapters/web/view.ts";
import { READABLE_LABEL_LENGTH } from "../chat/buttons.ts";
import { formatCost, formatTokens } from "../goal/amounts.ts";
import { type Status, turnLimit } from "../goal/goal.ts";
import { remarksInReceipt } from "../goal/views/receipt.ts";
import { STATUS_SYMBOLS } from "../goal/views/status.ts";
import { fenced, literal, withoutBold } from "../util/markdown.ts";
import { count, head, oneLine } from "../util/text.ts";
import { relayed } from "./buttons.ts";
import { type Entry, OLD_AFTER_DAYS, sectionOf, waitsForUser } from "./entries.ts";
import type { Listed } from "./gather.ts";

const MAX_IN_DIGEST = 25;
const MAX_IN_GOALS = 40;
/** A longer list would reach a chat app as a file. */
const MAX_LENGTH = 12_000;
/** All that a message takes on Discord. */
const MAX_BUTTONS = 25;
/** A request that is longer is cut, and then has no buttons, since nobody should allow what they have not read. */
const LONGEST_REASON = 600;
const LABEL_LENGTH = 40;

export const HEADINGS: Record<Section, string> = {
  need: "Needs you",
  notice: "Notices",
  merge: "Ready to merge",
  ship: "Ready for a pull request",
  working: "Under way",
  old: `Waiting for over ${OLD_AFTER_DAYS} days`,
  ended: "Over",
};
const REQUEST_STATES: Record<Request["state"], string> = {
  open: "pull request open",
  ready: "ready to merge",
  stuck: "pull request stuck",
  merging: "being merged",
  merged: "merged",
  closed: "pull request closed",
  unfollowed: "pull request not followed",
};
const ELSEWHERE = "Your other chats are listed only in a private chat.";

interface Reading {
  here: string;
  isPrivate: boolean;
}

interface Message {
  text: string;
  buttons: Button[];
}

export function describeDigest(
  all: readonly Listed[],
  reading: Reading & { since: number; timeZone: string },
): Message {
  const format = { timeZone: reading.timeZone, weekday: "short", day: "numeric", month: "short" } as const;
  const since = new Date(reading.since).toLocaleString("en-GB", { ...format, hour: "2-digit", minute: "2-digit" });
  const footer = reading.isPrivate ? [] : [ELSEWHERE];
  if (all.length === 0)
    return { text: [`Nothing needs you, and nothing has happened since ${since}.`, ...footer].join("\n"), buttons: [] };
  // A digest is for what moves the work on, and /goals has Stop and Resume.
  const entries = all.map((entry) =>
    waitsForUser(entry) || entry.goal?.status === "complete" ? entry : { ...entry, buttons: [] },
  );
  const { text, buttons } = describeList(entries, reading, MAX_IN_DIGEST, "/goals lists more.");
  // The counts come first, since a phone's notification shows only the start.
  return { text: [`Digest since ${since}: ${countsOf(all)}.`, text, ...footer].join("\n\n"), buttons };
}

export function describeGoals(entries: readonly Listed[], reading: Reading): Message {
  const { text, buttons } = describeList(entries, reading, MAX_IN_GOALS, "/goal log lists a chat's earlier goals.");
  const none = `${reading.isPrivate ? "You have not started a goal yet" : "This chat has no goal"}. Set one with /goal followed by what you want done.`;
  return { text: [text || none, ...(reading.isPrivate ? [] : [ELSEWHERE])].join("\n\n"), buttons };
}

function countsOf(entries: readonly Listed[]): string {
  const counts = Object.entries(HEADINGS).map(([kind, heading]) => {
    const amount = entries.filter((entry) => sectionOf(entry) === kind).length;
    if (kind === "notice") return amount && count(amount, "notice");
    return amount && `${amount} ${kind === "need" && amount > 1 ? "need you" : heading.toLowerCase()}`;
  });
  return counts.filter(Boolean).join(", ");
}

/** An entry with buttons has a number, which its buttons repeat. */
function describeList(entries: readonly Listed[], { here }: Reading, limit: number, whereMore: string): Message {
  const buttons: Button[] = [];
  let [text, shown, numbered, unbuttoned] = ["", 0, 0, 0];
  for (const entry of entries.slice(0, limit)) {
    const own = isCut(entry) ? [] : entry.buttons;
    const fits = own.length > 0 && buttons.length + own.length <= MAX_BUTTONS;
    const lines = `${fits ? `**${numbered + 1}** ` : ""}${linesOf(entry, here).join("\n")}`;
    if (text.length + lines.length > MAX_LENGTH) break;
    const [section, previous] = [sectionOf(entry), entries[shown - 1]];
    const isFirst = !previous || sectionOf(previous) !== section;
    const gap = entry.kind === "ended" ? "\n" : "\n\n";
    text += isFirst ? `\n\n**${HEADINGS[section]}**\n${lines}` : gap + lines;
    shown++;
    if (!fits) {
      unbuttoned += Math.min(own.length, 1);
      continue;
    }
    numbered++;
    // A typed command is about the chat's own goal.
    const mayBeTyped = entry.chat === here && !entry.goal?.isEarlier;
    for (const { label, data, typed } of lettered(own)) {
      const numberedLabel = `${numbered} · ${oneLine(label, LABEL_LENGTH)}`;
      buttons.push(relayed(entry.chat, { label: numberedLabel, data, typed: mayBeTyped ? typed : undefined }));
    }
  }
  const leftOut = [
    unbuttoned > 0 && `No room for the buttons of ${unbuttoned} of these. Deal with the others and ask again.`,
    shown < entries.length && `Not shown: ${countsOf(entries.slice(shown))}. ${whereMore}`,
  ];
  return { text: [text.trim(), ...leftOut].filter(Boolean).join("\n\n"), buttons };
}

/** A phone cuts a long label, so two answers could look alike. Each then gets a letter, and is spelled out in the text. */
function lettered(buttons: readonly Button[]): Button[] {
  const letterOf = (index: number): string => (hasLongLabel(buttons) ? `${String.fromCharCode(65 + index)}: ` : "");
  return buttons.map((button, index) => ({ ...button, label: letterOf(index) + withoutBold(button.label) }));
}

function hasLongLabel(buttons: readonly Button[]): boolean {
  return buttons.some(({ label }) => withoutBold(label).length > READABLE_LABEL_LENGTH);
}

function isCut({ need }: Listed): boolean {
  const grantsNothing = need?.kind === "paused" || need?.kind === "budget_limited";
  return need !== undefined && !grantsNothing && (need.isCut === true || need.reason.length > LONGEST_REASON);
}

function linesOf(entry: Listed, here: string): string[] {
  const { chat, link, kind, goal, request, failure, notice } = entry;
  const where = chat === here ? "here" : `in ${link ?? literal(chat)}`;
  if (!goal) return [`${notice} (${where})`];
  const { objective, status, isEarlier, whole } = goal;
  const turns = whole && status !== "complete" ? `, ${whole.turns}/${turnLimit(whole)} turns` : "";
  const state = (status === "complete" && describeShipping(entry)) || status.replace("_", " ") + turns;
  const symbol = STATUS_SYMBOLS[status as Status] ?? "·";
  const first = `${symbol} ${literal(oneLine(objective, 80))} — ${state}, ${isEarlier ? "earlier " : ""}${where}${request ? `, ${request.url}` : ""}`;
  if (entry.need) return [first, ...describeNeed(entry)];
  if (failure) return [first, failure];
  if (kind === "merge") return [first, describeResult(entry), ...(request?.warnings ?? [])];
  if (status === "complete" && entry.buttons.length > 0) return [first, describeResult(entry)];
  const isWaiting = status === "complete" && (request?.state === "open" || request?.state === "stuck");
  const wait = notice ?? (isWaiting ? request?.wait : whole?.wait && literal(oneLine(whole.wait.label, 200)));
  return wait ? [first, wait] : [first];
}

/** How far a goal's result has come on its way to the base, in a few words. Undefined before any push. */
export function describeShipping({ request, failure }: Pick<Entry, "request" | "failure">): string | undefined {
  const isOpen = request && request.state !== "merged" && request.state !== "closed";
  if (failure) return `pull request not ${isOpen ? "updated" : "opened"}`;
  return request && REQUEST_STATES[request.state];
}

function describeNeed(entry: Listed): string[] {
  const { need } = entry;
  if (!need) return [];
  const reason = head(need.reason, LONGEST_REASON);
  const isQuestion = need.kind === "blocked" && need.buttons.length === 0;
  const way = isCut(entry)
    ? ["That is only the start. Read and answer it there."]
    : isQuestion
      ? ["Reply to it there."]
      : [];
  if (need.kind === "approval") return ["It asks to run:", fenced(reason), ...way];
  const spelledOut = hasLongLabel(need.buttons) && !isCut(entry) ? lettered(need.buttons) : [];
  // As Markdown, one question could pass for further entries of the list.
  const asked = need.kind === "proposal" ? fenced(reason) : literal(withoutBold(reason));
  return [asked, ...spelledOut.map(({ label }) => literal(label)), ...way];
}

/** Such as `Proven · 2 files (+3 −2) · Checks: 3 passed · 43.6k tokens · $0.12`. */
function describeResult({ kind, goal, request }: Listed): string {
  const isRequest = kind === "merge";
  const grade = (isRequest && request?.grade) || goal?.grade || "unproven";
  const { changes, spent, proof } = goal?.whole ?? {};
  const warnings = goal?.whole ? remarksInReceipt(goal.whole).warnings.length : 0;
  const parts = [
    grade.replace(/^./, (letter) => letter.toUpperCase()),
    warnings > 0 && `⚠ ${count(warnings, "warning")} in its receipt`,
    proof?.isUndone && "⚠ /undo has changed the folder since",
    changes && `${count(changes.files, "file")} (+${changes.added} −${changes.removed})`,
    isRequest && request?.checks,
    isRequest && !request?.reviews?.endsWith(": none") && request?.reviews,
    spent && `${spent.estimated ? "about " : ""}${formatTokens(spent.tokens)} tokens`,
    spent?.cost !== undefined && formatCost(spent.cost),
  ];
  return parts.filter(Boolean).join(" · ");
}
