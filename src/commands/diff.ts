import { relative, resolve } from "node:path";
import type { Edit } from "../chat/edit.ts";
import type { PastGoal } from "../chat/record.ts";
import { summariseChanges } from "../goal/changes.ts";
import type { Goal } from "../goal/goal.ts";
import { plainContract } from "../goal/terms.ts";
import { someOf } from "../goal/views/phrases.ts";
import { describeChanges } from "../goal/views/receipt.ts";
import { Refusal } from "../util/errors.ts";
import { fenced, literal } from "../util/markdown.ts";
import { keptRange, type Range } from "../work/results.ts";
import { unquoted } from "./arguments.ts";
import { type Command, type CommandContext, earlierGoalIn, requireGoal } from "./command.ts";
import type { Controls } from "./controls.ts";

/** A longer diff is easier to read as a file than in a chat. */
const LONGEST_INLINE = 3000;

/** One diff to show. `heading` and `hint` are Markdown. */
interface Part extends Range {
  heading: string;
  hint?: string;
}

export const diff: Command = {
  name: "diff",
  description: "Show what the goal changed",
  argument: { description: "A file or folder; or earlier, for the goal before this one", suggestions: ["earlier"] },
  usage: [["/diff [earlier [n]] [path]", "what the goal changed, or one before it"]],
  async run(context) {
    const { chat, runsLong } = context;
    const { past, rest } = earlierGoalIn(context);
    const path = pathIn(chat.folder.path, rest);
    runsLong();
    const parts = past ? [await ofEarlier(chat, past)] : await ofPresent(context, path);
    const replies = (await Promise.all(parts.map((part) => show(chat, part, path)))).filter((reply) => !!reply);
    if (replies.length === 0)
      throw new Refusal(`The goal has not changed ${path}. Send /diff to see the files that it has.`);
    return (edit) => {
      for (const reply of replies) reply(edit);
    };
  },
};

/** The path as git names it, or "" for the whole folder. */
function pathIn(folder: string, typed: string): string {
  return relative(folder, resolve(folder, unquoted(typed).replaceAll("\\", "/")));
}

async function rangeOf(chat: Controls, id: string): Promise<Range> {
  const found = await chat.findGoal(id);
  const folder = found ? chat.folder.pathOf({ root: chat.record.root, folder: found.folder }) : chat.folder.path;
  return keptRange(await chat.workspaces.open(chat.id, folder), found?.goal ?? { id });
}

async function ofEarlier(chat: Controls, { id, objective }: PastGoal): Promise<Part> {
  return { ...(await rangeOf(chat, id)), heading: `Earlier goal: ${literal(objective)}\n` };
}

/** The goal's changes, and what the agent has changed for messages since. A goal's own button shows the goal alone. */
async function ofPresent(context: CommandContext, path: string): Promise<Part[]> {
  const { chat, entry, signal } = context;
  const ofMessages = entry.goalId ? undefined : await chat.checkpoints.messageWork(signal);
  const goal = ofMessages ? chat.record.goal : requireGoal(chat);
  const parts = goal ? [await (goal.status === "complete" ? ofComplete : ofUnfinished)(context, goal)] : [];
  if (ofMessages) {
    const heading = `${goal ? "Since the goal, for" : "For"} your messages: `;
    for (const part of parts) part.heading = "The goal itself: ";
    const hint = "\n/prove makes it a goal, and /undo takes it back.";
    parts.unshift({ trees: await chat.checkpoints.open(), ...ofMessages, heading, hint });
  }
  const { warnings = [] } = (path ? undefined : await chat.checkpoints.safeguards.harm()) ?? {};
  const losses = warnings.map((warning) => `⚠ ${literal(warning)}\n`).join("");
  return parts.map((part, index) => (index === 0 ? { ...part, heading: losses + part.heading } : part));
}

async function ofComplete({ chat, signal }: CommandContext, goal: Goal): Promise<Part> {
  if (!goal.result && chat.checkpoints.problem) throw new Refusal(chat.checkpoints.problem);
  const isHere = goal.proof?.folder === chat.folder.path;
  const since = isHere ? await chat.checkpoints.changedSince(goal.proof?.snapshot, signal) : [];
  const hint = since.length > 0 ? `\nThat is the result. Changed in the folder since: ${someOf(since)}` : "";
  return { ...(await rangeOf(chat, goal.id)), heading: "", hint };
}

async function ofUnfinished({ chat, entry, signal }: CommandContext): Promise<Part> {
  const { checkpoints, record } = chat;
  const compared = checkpoints.hasBaseline
    ? await (await chat.results()).compare(signal, undefined, "whole")
    : undefined;
  // A queued goal starts as the previous goal's receipt goes out, so /diff probably means the previous goal.
  const finished = !entry.goalId && record.pastGoals[0]?.status === "complete" ? record.pastGoals[0] : undefined;
  const earlier = finished && !compared?.changes.length && (await ofEarlier(chat, finished).catch(() => undefined));
  if (earlier) return { ...earlier, heading: `This goal has changed no file yet. ${earlier.heading}` };
  if (!compared) throw new Refusal(checkpoints.problem ?? "There is no checkpoint of this goal in this folder yet.");
  const hints = [
    compared.leftOut.length > 0 &&
      `\nChanged in the folder, and no part of the goal's work: ${someOf(compared.leftOut)}`,
    finished && "\nFor the goal before this one, send /diff earlier.",
  ];
  return { ...compared, heading: "", hint: hints.filter(Boolean).join("") };
}

/** Resolves to undefined if the part has changes, and none of them under `path`. */
async function show(chat: Controls, part: Part, path: string): Promise<((edit: Edit) => void) | undefined> {
  const { trees, from, to, heading, hint = "" } = part;
  const all = await trees.changes(from, to);
  const changes = all.filter((change) => !path || `${change.path}/`.startsWith(`${path}/`));
  if (changes.length === 0 && all.length > 0) return undefined;
  const summary = heading + describeChanges(summariseChanges(changes, plainContract("")));
  const patch = await trees.patch(from, to, path ? [path] : []);
  if (!patch) return (edit) => edit.post(`${summary}.${hint}`);
  if (patch.length <= LONGEST_INLINE || !chat.setup().takesFiles)
    return (edit) => edit.post(`${summary}${hint}\n${fenced(patch.trimEnd(), "diff")}`);
  const file = await chat.outgoing.keep("changes.diff", patch);
  return (edit) => edit.post(summary + hint, { file });
}
