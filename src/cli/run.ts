import type { Handled } from "../adapters/adapter.ts";
import { renderTerminal } from "../adapters/terminal/render.ts";
import { emptyRecord } from "../chat/record.ts";
import type { Shipped } from "../forge/ship/index.ts";
import { setRepository } from "../forge/state.ts";
import type { LiveChat } from "../gateway/live-chat.ts";
import { parseTokens } from "../goal/amounts.ts";
import { parseGate } from "../goal/gate-syntax.ts";
import { elapsedMs, type Goal, gradeOfGoal, isUnfinished, tokenBudget, turnLimit, usedUpBudget } from "../goal/goal.ts";
import { UNLIMITED } from "../goal/terms.ts";
import { startOf } from "../goal/views/gates.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { literal } from "../util/markdown.ts";
import { EXIT, signalled } from "./exit.ts";
import { openLocal } from "./local.ts";
import { readSettings } from "./parts.ts";

/** A later run would take these changes for the user's own, and so could not ship them. */
const SHIP_BY_HAND = "Shipping failed. The changes are in this folder, for you to commit and push.";
/** Another run would take the doubtful change for part of its base. */
const AFTER_DOUBT =
  "The files stay as they are. Unless you wanted that change, take it back before you run this again.\n";

interface RunOptions {
  config?: string;
  goal?: string | true;
  objective?: string;
  message?: string[];
  gate?: string[];
  /** False with `--no-gate`. */
  findsChecks?: boolean;
  setup?: string;
  agent?: string;
  ship?: boolean;
  json?: boolean;
}

export async function run(options: RunOptions): Promise<number> {
  const command = commandFor(options);
  if (options.setup?.trim() === "") throw new Refusal('--setup needs a command, as in --setup "npm ci".');
  const setup = options.setup === undefined ? undefined : parseGate(options.setup);
  const chosen = options.agent ? { GOALPOST_AGENT: options.agent } : {};
  const settings = { ...readSettings(options.config, false, chosen), workspace: process.cwd(), setup };
  const output = options.json ? process.stderr : process.stdout;
  const local = await openLocal(settings, "unattended", { output });
  const interrupted = signalled("SIGINT", "SIGTERM", "SIGHUP");
  const interruption = new AbortController();
  const { signal } = interruption;
  void interrupted.then(() => interruption.abort());
  try {
    const live = await local.live();
    await startAfresh(live);
    if (options.findsChecks === false) live.handle.checks.skip();
    if (options.ship) await noteOrigin(live, signal);
    const handled = await local.send(command);
    if (handled?.outcome !== "done") throw refusalOf(handled);
    await local.gateway.start();
    await Promise.race([live.settled(), interrupted]);
    if (signal.aborted) await local.send("/stop");

    const { goal } = live.chat.record;
    const isComplete = goal?.status === "complete";
    const ships = options.ship && isComplete && goal.changes?.files !== 0;
    const { shipment, hasFailed } = (ships && (await shipWork(live, goal, signal))) || {};
    if (options.json && goal)
      console.log(JSON.stringify({ ...resultOf(goal), branch: shipment?.branch, pull_request: shipment?.pull?.url }));
    if (isComplete && (!ships || (shipment && !hasFailed))) return EXIT.ok;
    return signal.aborted ? EXIT.interrupted : EXIT.unfinished;
  } catch (error) {
    if (signal.aborted) return EXIT.interrupted;
    throw error;
  } finally {
    const { goal } = (await local.live()).chat.record;
    await local.close();
    if (goal?.cause === "doubt") output.write(AFTER_DOUBT);
    else if (goal && isUnfinished(goal))
      output.write(`To go on, run it again${changeFor(goal)}. The files stay as they are.\n`);
  }
}

/** Drops whatever the last run in this folder left. */
async function startAfresh({ chat }: LiveChat): Promise<void> {
  await chat.update(({ record }) => {
    const { pastGoals, eventCount, traceCount } = record;
    const cleared = {
      goal: undefined,
      turn: undefined,
      checkpoints: undefined,
      messageWork: undefined,
      goalFolder: undefined,
    };
    Object.assign(record, emptyRecord(), cleared, { eventCount, traceCount, pastGoals });
  });
  await (await chat.history()).replace([]);
}

/** Why the goal was not set. The one conflict that a fresh chat can meet is another goal in its folder. */
function refusalOf(handled: Handled | undefined): Refusal {
  const said = renderTerminal(
    handled?.refusal ? literal(handled.refusal) : (handled?.replies.join("\n") ?? ""),
    process.stderr,
  );
  return new Refusal(handled?.outcome === "conflict" ? `${said} Wait for it to end, or run in another folder.` : said);
}

/** Prints the outcome. Resolves to undefined if no branch was pushed. */
async function shipWork(live: LiveChat, goal: Goal, signal: AbortSignal): Promise<Shipped | undefined> {
  try {
    const shipped = await (await import("../forge/ship/index.ts")).ship(live.handle, { goal }, signal, false);
    await live.chat.tell(
      shipped.news + (shipped.hasFailed ? "\nOpen the pull request from that branch yourself." : ""),
    );
    return shipped;
  } catch (error) {
    const said = signal.aborted
      ? "Shipping was interrupted. The changes are in this folder, and may have reached the host."
      : `${error instanceof Refusal ? error.withoutChatFix : messageOf(error)}\n${SHIP_BY_HAND}`;
    await live.chat.tell(literal(said));
    return undefined;
  } finally {
    await live.settled();
  }
}

/** What the next run needs, so that it does not end the same way. */
function changeFor(goal: Goal): string {
  if (goal.status === "blocked") return " with what the agent needs in the objective";
  const budget = usedUpBudget(goal, goal.updatedAt);
  if (budget === "tokens") return ", with a larger budget after --goal if it needs one";
  const limit = budget ?? (goal.turns >= turnLimit(goal) ? "turns" : undefined);
  return limit ? `, with a larger limit in a "${limit}:" line of the objective if it needs one` : "";
}

/** The origin is read before the goal begins, since the agent could change the remote. */
async function noteOrigin({ handle }: LiveChat, signal: AbortSignal): Promise<void> {
  const { repository, obstacle } = await (await import("../forge/checkout/open.ts")).originOf(handle, signal);
  await handle.update((edit) => {
    setRepository(edit, repository);
    if (obstacle) edit.post(`⚠ ${literal(obstacle)}`);
  });
}

/** The `objective:` field keeps a text such as "status" or "edit the docs" from being read as a verb. */
function commandFor({ goal, objective, message: lines, gate = [] }: RunOptions): string {
  // An objective together with -m is most likely an unquoted value, as in --gate npm test.
  if (objective !== undefined && lines)
    throw new Refusal(
      `Both -m and "${objective}" give the objective. Use one, and put quotes around a value with spaces.`,
    );
  const message = objective ?? lines?.join("\n") ?? "";
  if (!message.trim()) {
    const hint = typeof goal === "string" ? " What follows --goal is read as a token budget." : "";
    throw new Refusal(
      `The objective is empty. Give one, as in goalpost run "Make the tests pass", or with --message.${hint}`,
    );
  }
  if (gate.some((command) => /[\n\r\u2028\u2029]/.test(command)))
    throw new Refusal("A --gate must be one line. Join commands with &&.");
  const budget = typeof goal === "string" ? `:${parseTokens(goal)}` : "";
  return [`/goal${budget} objective:`, message, "", ...gate.map((command) => `gate: ${command}`)].join("\n");
}

function resultOf(goal: Goal): Record<string, unknown> {
  const { contract, status, reason, spent, gateResults, verdict, changes } = goal;
  return {
    objective: contract.objective,
    status,
    reason,
    rounds: spent.turns,
    budget: tokenBudget(goal) ?? UNLIMITED,
    used: spent.tokens,
    estimated: spent.estimated,
    cost: spent.cost,
    time_ms: elapsedMs(goal, Date.now()),
    gates: gateResults.map(({ command, exitCode }) => ({ command, exit_code: exitCode })),
    tests: gateResults.map(({ command, tests }) => ({
      command,
      now: tests,
      at_start: startOf(goal, command)?.tests,
      exit_code_at_start: startOf(goal, command)?.exitCode,
    })),
    grade: gradeOfGoal(goal) ?? null,
    warnings: goal.proof?.warnings ?? [],
    findings: goal.proof?.findings ?? [],
    criteria: verdict?.criteria ?? [],
    changed: changes?.listed ?? [],
    changed_tests: changes?.suspicious ?? [],
  };
}
