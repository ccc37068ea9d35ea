import { isDoubt } from "../../goal/findings.ts";
import { type Goal, hasFailed } from "../../goal/goal.ts";
import type { Gate } from "../../goal/terms.ts";
import { sentenceOf } from "../../goal/views/findings.ts";
import type { Run } from "../../proof/claim.ts";
import { verify } from "../../proof/index.ts";
import { code, literal } from "../../util/markdown.ts";
import { oneLine } from "../../util/text.ts";
import { claimOf } from "../claim/index.ts";
import { termsOf } from "../claim/terms.ts";
import { unattendedHost } from "../claim/unattended.ts";
import type { Feedback } from "../follow/feedback.ts";
import { type Look, store } from "../follow/look.ts";
import type { Pull } from "../hosts/forge.ts";
import { quoteOf } from "../quote.ts";
import { runOnTree } from "../ship/gates.ts";
import { gatesOfNeighbours } from "./landing.ts";
import { gradedCommitOf, isSameWork, type Pair } from "./same-work.ts";

const OUTPUT_LENGTH = 3000;

type Terms = ReturnType<typeof termsOf>;

/**
 * Proves what the base would be after the merge. Resolves to work for the agent, to a reason in Markdown that only the
 * user can deal with, or to undefined if all is well.
 */
export async function proveTogether(
  current: Look,
  goal: Goal,
  pull: Pull,
  pair: Pair,
): Promise<Feedback | string | undefined> {
  const { work, shipment } = current;
  const terms = termsOf(goal.contract.objective, goal.contract, undefined, work.result?.subfolder ?? "");
  const graded = await gradedCommitOf(pair, shipment);
  const objection = await runGates(
    current,
    goal,
    pull,
    pair,
    terms,
    pair.tree === (await pair.site.graph.treeOf(graded)),
  );
  return objection ?? ((await isSameWork(pair, graded)) ? undefined : doubtsAboutOthers(current, terms, pair, graded));
}

/** With `isGraded`, the goal's own gates have passed on these very files. */
async function runGates(
  current: Look,
  goal: Goal,
  pull: Pull,
  { site, base, tree }: Pair,
  terms: Terms,
  isGraded: boolean,
): Promise<Feedback | undefined> {
  const setup = terms.setup ? [terms.setup] : [];
  const isOwn = ({ command }: Pick<Gate, "command">): boolean =>
    [...setup, ...terms.gates].some((gate) => gate.command === command);
  const others = (await gatesOfNeighbours(current, goal)).filter((gate) => !isOwn(gate));
  const gates = [...(isGraded ? [] : terms.gates), ...others];
  if (gates.length === 0) return undefined;

  await store(current, (edit) =>
    edit.post(`Before the merge, I am running the gates on the request and the newest ${code(pull.base)} together.`, {
      tone: "progress",
    }),
  );
  // A merge holds no message or goal up, so the checkout may change while the gates run.
  const options = { isInUse: true, endsRun: (run: Run) => hasFailed(run) && isOwn(run) };
  const failedOn = async (id: string, some: Gate[]): Promise<Run[]> =>
    (await runOnTree(site, id, [...setup, ...some], current.work.result, options)).filter(hasFailed);
  const failed = await failedOn(tree, gates);
  const suspects = others.filter(({ command }) => failed.some((run) => run.command === command));
  // Another goal's gate counts only if it still passes on the base.
  const old = suspects.length > 0 ? await failedOn(await site.graph.treeOf(base), suspects) : [];
  const broken = failed.find((run) => isOwn(run) || !old.some(({ command }) => command === run.command));
  if (!broken) return undefined;
  const whose = isOwn(broken) ? "the gate" : "a merged goal's gate";
  const source = `together with the newest ${pull.base}, ${whose} ${oneLine(broken.command, 100)} fails`;
  const quote = quoteOf(source, [broken.command, current.chat.mask(broken.output)], OUTPUT_LENGTH);
  return { kind: "check", keys: [`check ${tree.slice(0, 12)} together`], quote };
}

/** Grades what other people have pushed since the receipt. Green gates alone would let a deleted test through. */
async function doubtsAboutOthers(
  { chat }: Look,
  terms: Terms,
  { site, base, tree }: Pair,
  commit: string,
): Promise<string | undefined> {
  if (terms.gates.length === 0)
    return "Others have pushed to it, and the goal has no gate that could check their commits. Merge it on the host.";
  const graded = await site.graph.merge(commit, base);
  const claim = await claimOf(site, { base: graded.conflicts.length > 0 ? base : graded.tree, result: tree }, terms, {
    isInUse: true,
  });
  const host = unattendedHost(site, chat.settings, { show: () => {}, mask: chat.mask, onRefused: () => {} });
  const { grade, findings } = await verify(claim, host);
  if (grade !== "doubtful" && grade !== "failed") return undefined;
  const doubts = findings.filter((finding) => grade === "failed" || isDoubt(finding)).map(sentenceOf);
  return `What others have pushed to it is ${grade}. ${literal(doubts.join(" "))} If that is intended, merge it on the host.`;
}
