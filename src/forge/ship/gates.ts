import { type Goal, hasFailed, isLive } from "../../goal/goal.ts";
import type { Gate } from "../../goal/terms.ts";
import type { Run } from "../../proof/claim.ts";
import { type GateHooks, runGates } from "../../proof/gates.ts";
import { messageOf } from "../../util/errors.ts";
import { oneLine, tail } from "../../util/text.ts";
import type { CopyOptions } from "../../workspace/types.ts";
import { termsOf } from "../claim/terms.ts";
import { exactCopyOf } from "../git/exact-copy.ts";
import type { Site } from "../git/site.ts";
import type { Result } from "../state.ts";

const SHOWN_OUTPUT_LENGTH = 300;

/** Resolves to the reason why a tree is not proven, or to undefined if the goal's gates pass on it. */
export type Prover = (tree: string) => Promise<string | undefined>;

/** The gates run at most once on each tree, and not on the one that they passed on when the goal was completed. */
export function proverFor(site: Site, goal: Goal, result: Result): Prover {
  const doubts = new Map<string, string | undefined>(result.passedOnResult ? [[result.tree, undefined]] : []);
  return async (tree) => {
    if (goal.status !== "complete" || goal.contract.gates.length === 0) return undefined;
    if (!doubts.has(tree)) doubts.set(tree, await runOn(site, goal, result, tree));
    return doubts.get(tree);
  };
}

/** Runs commands from the repository's top, on a copy of the checkout that has exactly the files of `tree`. */
export function runOnTree(
  site: Site,
  tree: string,
  gates: readonly Gate[],
  result: Result | undefined,
  { isInUse, ...hooks }: GateHooks & Pick<CopyOptions, "isInUse">,
): Promise<Run[]> {
  const { workspace, signal } = site;
  const doubted = result?.leftOut.filter((path) => !path.endsWith("/")) ?? [];
  return workspace.withCopy({ ...exactCopyOf(site, tree, "", doubted), signal, isInUse }, (copy) =>
    runGates(copy, gates, signal, hooks),
  );
}

async function runOn(site: Site, { contract }: Goal, result: Result, tree: string): Promise<string | undefined> {
  const { setup, gates } = termsOf("", contract, undefined, result.subfolder);
  const isInUse = isLive(site.chat.record.goal) || site.chat.record.turn !== undefined;
  try {
    const results = await runOnTree(site, tree, setup ? [setup, ...gates] : gates, result, { isInUse });
    const failed = results.find(hasFailed);
    const said =
      failed?.output && ` Its output ends: ${oneLine(tail(failed.output, SHOWN_OUTPUT_LENGTH), SHOWN_OUTPUT_LENGTH)}`;
    return (
      failed &&
      `On exactly the files that are pushed, this gate fails: ${oneLine(failed.command, 100)}${said ? `.${said}` : ""}`
    );
  } catch (error) {
    site.signal.throwIfAborted();
    return `The gates could not be run on exactly the files that are pushed: ${oneLine(messageOf(error), 200)}`;
  }
}
