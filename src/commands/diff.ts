import { relative, resolve } from "node:path";
import { summariseChanges } from "../goal/changes.ts";
import { plainContract } from "../goal/terms.ts";
import { describeChanges } from "../goal/views/receipt.ts";
import { Refusal } from "../util/errors.ts";
import { fenced, literal } from "../util/markdown.ts";
import type { Compared } from "../work/checkpoints/index.ts";
import { unquoted } from "./arguments.ts";
import { type Command, type CommandContext, type Outcome, requireGoal } from "./command.ts";

/** A longer diff is easier to read as a file than in a chat. */
const LONGEST_INLINE = 3000;

type Range = Pick<Compared, "from" | "to">;

export const diff: Command = {
  name: "diff",
  description: "Show what the goal changed",
  argument: { description: "A file or folder; or earlier, for the goal before this one", suggestions: ["earlier"] },
  usage: [["/diff [<path> | earlier]", "what the goal changed, or the one before it"]],
  async run(context) {
    const { chat, argument, signal, runsLong } = context;
    // Matches `earlier 2` in `earlier 2 src/a.ts`.
    const [asksEarlier = "", back = "1"] = /^earlier(?:\s+(\d+))?(?:\s+|$)/i.exec(argument) ?? [];
    const path = pathIn(chat.folder.path, argument.slice(asksEarlier.length));
    if (!asksEarlier) requireGoal(chat);
    runsLong();
    const { checkpoints } = await chat.folder.workspace();
    const past = chat.record.pastGoals[Number(back) - 1];
    const earlier = past?.id ? checkpoints.resultOf(past.id) : undefined;
    const heading = `Earlier goal: ${literal(past?.objective ?? "")}\n`;
    if (asksEarlier && earlier) return show(context, earlier, path, heading);
    if (asksEarlier) throw new Refusal("That goal's changes are not kept in this folder. /goal log lists the goals.");

    // A queued goal starts as the previous goal's receipt goes out, so /diff probably means the previous goal.
    const finished = past?.status === "complete" && requireGoal(chat).status !== "complete" ? earlier : undefined;
    const showFinished = (range: Range): Promise<Outcome> =>
      show(context, range, path, `This goal has changed no file yet. ${heading}`);
    if (finished && !chat.checkpoints.hasBaseline) return showFinished(finished);
    const range = { from: await chat.checkpoints.requireBaseline(), to: await checkpoints.snapshot(signal) };
    if (finished && range.from === range.to) return showFinished(finished);
    const { warnings = [] } = (path ? undefined : await chat.checkpoints.safeguards.harm()) ?? {};
    const losses = warnings.map((warning) => `⚠ ${literal(warning)}\n`).join("");
    return show(context, range, path, losses, finished ? "\nFor the goal before this one, send /diff earlier." : "");
  },
};

/** The path as git names it, or "" for the whole folder. */
function pathIn(folder: string, typed: string): string {
  return relative(folder, resolve(folder, unquoted(typed).replaceAll("\\", "/")));
}

async function show(
  { chat }: CommandContext,
  { from, to }: Range,
  path: string,
  heading: string,
  hint = "",
): Promise<Outcome> {
  const { checkpoints } = await chat.folder.workspace();
  const all = await checkpoints.changes(from, to);
  const changes = all.filter((change) => !path || `${change.path}/`.startsWith(`${path}/`));
  if (changes.length === 0 && all.length > 0) {
    throw new Refusal(`The goal has not changed ${path}. Send /diff to see the files that it has.`);
  }
  const summary = heading + describeChanges(summariseChanges(changes, plainContract("")));
  const patch = await checkpoints.patch(from, to, path ? [path] : []);
  if (!patch) return `${summary}.${hint}`;
  if (patch.length <= LONGEST_INLINE || !chat.setup().takesFiles)
    return `${summary}${hint}\n${fenced(patch.trimEnd(), "diff")}`;
  const file = await chat.outgoing.keep("changes.diff", patch);
  return (edit) => edit.post(summary + hint, { file });
}
