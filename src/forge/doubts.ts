import { join, relative } from "node:path";
import type { ChatHandle } from "../chat/handle.ts";
import { type Goal, hasFailed } from "../goal/goal.ts";
import type { Gate } from "../goal/terms.ts";
import { someOf } from "../goal/views/phrases.ts";
import { messageOf } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import type { Compared } from "../work/checkpoints/index.ts";
import { runGates } from "../work/gates.ts";
import type { BranchPlan } from "./branch.ts";
import { Mirror } from "./mirror.ts";

const SHARED_FILES =
  "Earlier changes of the user's were taken out of files that the goal changed too, so these exact files were not proven.";

/** Why the goal's proof does not hold for what is shipped. Any such doubt makes the pull request a draft. */
export async function doubtsAbout(
  chat: ChatHandle,
  goal: Goal,
  work: Compared,
  plan: BranchPlan,
  signal: AbortSignal,
): Promise<string[]> {
  const proven = goal.proof?.snapshot;
  const since = proven ? (await work.checkpoints.changes(proven, work.to)).map(({ path }) => path) : [];
  const doubts = [
    goal.status !== "complete" &&
      `The goal is not proven: it is ${goal.status.replace("_", " ")}${goal.reason && ` (${goal.reason})`}.`,
    goal.status === "complete" && !proven && "Goalpost has no record of which files were proven.",
    since.length > 0 && `These files have changed since the proof: ${someOf(since, String)}.`,
    plan.hasSharedFiles && SHARED_FILES,
  ].filter((doubt) => typeof doubt === "string");
  return doubts.length > 0 ? doubts : recheck(chat, goal.contract.gates, plan, signal);
}

/** If the proof was made in a folder that held more than is shipped, the gates run again on a copy without the rest. */
async function recheck(
  chat: ChatHandle,
  gates: readonly Gate[],
  plan: BranchPlan,
  signal: AbortSignal,
): Promise<string[]> {
  const { address, ownTree, subfolder, leftOut } = plan;
  if (leftOut.length === 0 || gates.length === 0) return [];
  const without = leftOut.map((path) => relative(join("/", subfolder), join("/", path)));
  // Other chats wait for the mirror, so it is held only to put the base's files back, and not while the gates run.
  const fill = (folder: string): Promise<void> =>
    Mirror.use(address, chat, signal, async (mirror) => {
      const variables = { GIT_INDEX_FILE: join(mirror.path, "recheck"), GIT_WORK_TREE: folder };
      const options = { cwd: folder, variables };
      await mirror.git(["read-tree", `${ownTree}:${subfolder}`], options);
      const shipped = new Set((await mirror.git(["ls-files", "-z"], options)).split("\0"));
      const input = without.map((path) => (shipped.has(path) ? `${path}\0` : "")).join("");
      await mirror.git(["checkout-index", "-z", "--stdin"], { ...options, input });
    });
  try {
    if (without.some((path) => path.startsWith("../"))) throw new Error("some lie outside the goal's folder");
    const workspace = await chat.folder.workspace();
    const results = await workspace.withCopy({ signal, without, fill }, (copy) => runGates(copy, gates, signal));
    const failed = results.find(hasFailed);
    return failed ? [`Without the files that are not included, this gate fails: ${oneLine(failed.command, 100)}`] : [];
  } catch (error) {
    signal.throwIfAborted();
    return [`The gates could not be run without the files that are not included: ${oneLine(messageOf(error), 200)}`];
  }
}
