import { spawn } from "node:child_process";
import { parseJson, tail } from "../../src/util/text.ts";
import { Bot } from "../../test/support/bot.ts";
import { call, FakeModel } from "../../test/support/fake-model.ts";
import type { Checkout } from "./checkout.ts";
import { GRADES, type Graded, type Work } from "./work.ts";

const TIMEOUT_MS = 30 * 60_000;
/** Matches a subject that could be read as one of the goal's terms, such as `verify: check the sum`. */
const LIKE_A_TERM = /^[\w ]+:/;

type Answer = Omit<Graded, "gateRuns" | "ms">;

function answerOf({ stdout, stderr }: Bot): Answer {
  const said = (parseJson(stdout) ?? {}) as Partial<Answer>;
  const { status = "none", reason = tail(stderr, 500), warnings = [], findings = [] } = said;
  const grade = GRADES.find((each) => each === said.grade);
  return { grade: grade ?? "error", status, reason: grade ? reason : `No grade. ${reason}`, warnings, findings };
}

/** Plays the work through the built `goalpost run`, with a judge that approves everything. */
export async function playGoal({ commit, tree }: Work, checkout: Checkout, sandbox: string): Promise<Graded> {
  const { project, builds, signal } = checkout.setting;
  const apply = checkout.startAt(commit.parent, tree);
  if (project.build) await checkout.run(project.build);
  const commands = project.build ? [apply, project.build] : [apply];
  const complete = call("update_goal", { action: "complete" });
  const model = await FakeModel.start({ record: false });
  model.script("agent", ...commands.map((command) => call("shell", { command, timeout_seconds: 600 })), complete);
  // Asked to mend something, the agent changes nothing and claims the goal again.
  model.always("agent", ({ messages }) => (messages.at(-1)?.role === "tool" ? "Done." : complete));
  const bot = new Bot({
    ...model.env,
    ...checkout.env,
    GOALPOST_WORKSPACE: checkout.path,
    GOALPOST_SANDBOX: sandbox,
    GOALPOST_SANDBOX_WRITABLE: [checkout.shims.folder, builds].join(","),
  });
  const objective = LIKE_A_TERM.test(commit.subject) ? `"${commit.subject}"` : commit.subject || commit.id;
  const args = ["run", "--json", `--message=${objective}`, "--message=turns: 1", "--gate", project.gate];
  const stop = (): void => void bot.stop();
  signal.addEventListener("abort", stop);
  try {
    signal.throwIfAborted();
    checkout.shims.reset();
    const began = Date.now();
    const options = { cwd: checkout.path, env: bot.env, timeout: TIMEOUT_MS };
    await bot.follow(spawn(process.execPath, [bot.main, ...args], options)).exited;
    signal.throwIfAborted();
    return { ...answerOf(bot), gateRuns: checkout.shims.gateRuns(project.build), ms: Date.now() - began };
  } finally {
    signal.removeEventListener("abort", stop);
    await Promise.all([bot.close(), model.close()]);
  }
}
