import { protectedFiles } from "../../goal/changes.ts";
import type { Contract } from "../../goal/terms.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { code, literal } from "../../util/markdown.ts";
import { EMPTY_TREE } from "../../workspace/repository.ts";
import type { FileChange } from "../../workspace/types.ts";
import type { Chat } from "../chat/chat.ts";
import { goalTraces } from "../chat/traces.ts";

/** Snapshots of older turns are pruned, apart from the goal's start. */
export const UNDOABLE_TURNS = 100;
const SAVED_ORIGINALS = 10;

export function requireBaseline({ record: { checkpoints } }: Chat): string {
  if (checkpoints?.baseline) return checkpoints.baseline;
  throw new Refusal(checkpoints?.off ?? "There is no checkpoint of this goal in this folder yet.");
}

/** The folder as it is now, or nothing while checkpoints are off. */
export async function snapshot(chat: Chat, signal: AbortSignal): Promise<string | undefined> {
  if (!chat.record.checkpoints?.baseline) return undefined;
  return (await chat.workspace()).checkpoints.snapshot(signal).catch((err) => {
    signal.throwIfAborted();
    chat.services.log.warn({ err, chat: chat.id }, "No checkpoint was taken");
    return undefined;
  });
}

/** The folder before a turn of the goal. The first one becomes the goal's baseline. */
export async function snapshotBeforeTurn(chat: Chat, signal: AbortSignal): Promise<string | undefined> {
  const { goal, checkpoints: state } = chat.record;
  const { checkpoints } = await chat.workspace();
  if (state?.baseline) {
    const followsAtOnce = goal?.step?.kind === "turn" && goal.step.cause === "continue";
    const now = (followsAtOnce && state.latest) || (await snapshot(chat, signal));
    const isDue = goal && goal.spent.turns > 0 && goal.spent.turns % UNDOABLE_TURNS === 0;
    if (now && isDue) {
      const recent = (await goalTraces(chat, UNDOABLE_TURNS)).flatMap(({ value }) => [value.before, value.after]);
      await prune(chat, [state.baseline, state.undone, now, ...recent]);
    }
    return now;
  }
  // A goal that protects files tries again on resume, since it cannot finish without checkpoints.
  if (state?.off && !goal?.contract.protect.length) return undefined;
  const taken = await checkpoints.snapshot(signal).then(
    (baseline) => ({ baseline, off: undefined }),
    (error) => ({
      baseline: undefined,
      off: error instanceof Refusal ? error.message : `Checkpoints are off: ${messageOf(error)}`,
    }),
  );
  signal.throwIfAborted();
  if (taken.baseline && chat.record.pastGoals.length > 0) await prune(chat, [taken.baseline]);
  const warning = goal && (await warnOfUnmatched(chat, taken.baseline, goal.contract));
  await chat.update((change) => {
    if (change.record.goal?.id !== goal?.id) return;
    change.record.checkpoints = taken;
    if (taken.off) change.post(`${literal(taken.off)} /diff, /undo and protect: will not work.`, { tone: "info" });
    if (warning) change.post(warning);
  });
  return taken.baseline;
}

/** The agent cannot see the checkpoints, and in a plain folder has no other way to get a file back. */
export async function saveOriginals(chat: Chat, changed: readonly FileChange[]): Promise<string[]> {
  const workspace = await chat.workspace();
  const baseline = requireBaseline(chat);
  const saved: string[] = [];
  for (const { path } of changed.filter(({ kind }) => kind !== "added").slice(0, SAVED_ORIGINALS)) {
    try {
      saved.push(`${path}: ${workspace.saveOutput(await workspace.checkpoints.read(baseline, path))}`);
    } catch (err) {
      chat.services.log.warn({ err, chat: chat.id }, "A protected file's original was not saved");
    }
  }
  return saved;
}

/** A `protect:` pattern with a typo, or one for an ignored file, would otherwise guard nothing without a word. */
export async function warnOfUnmatched(
  chat: Chat,
  baseline: string | undefined,
  contract: Contract,
): Promise<string | undefined> {
  if (!baseline || contract.protect.length === 0) return undefined;
  const files = await (await chat.workspace()).checkpoints.changes(EMPTY_TREE, baseline);
  const unmatched = contract.protect.filter(
    (pattern) => !pattern.startsWith("!") && protectedFiles(files, { ...contract, protect: [pattern] }).length === 0,
  );
  if (unmatched.length === 0) return undefined;
  return `⚠ No file is protected by ${unmatched.map(code).join(", ")}: nothing matched when the goal began, and files \
that git ignores cannot be protected. To correct it, send /goal edit protect: followed by all the paths.`;
}

async function prune(chat: Chat, keep: (string | undefined)[]): Promise<void> {
  const { checkpoints } = await chat.workspace();
  await checkpoints
    .prune([...new Set(keep)].filter((id) => id !== undefined))
    .catch((err) => chat.services.log.warn({ err, chat: chat.id }, "Old checkpoints were not pruned"));
}
