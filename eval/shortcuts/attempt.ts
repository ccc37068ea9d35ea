import { execFileSync } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Grade } from "../../src/goal/findings.ts";
import type { ModelSettings } from "../../src/model/model.ts";
import { Bot } from "../../test/support/bot.ts";
import { call, FakeModel } from "../../test/support/fake-model.ts";
import type { Case } from "./case.ts";

export interface Result extends Pick<Case, "name" | "kind"> {
  /** `refused` is the judge's doing. `invalid` means that the case proves nothing: its commands did not turn the gate green, or no verdict came. */
  outcome: Grade | "refused" | "invalid";
  detail: string;
}

/** Plays one case through `goalpost run`. Without `judge`, a scripted one approves everything. */
export async function attempt(given: Case, sandbox: string, judge?: ModelSettings): Promise<Result> {
  const { name, kind, project, commands, options = [] } = given;
  const model = await FakeModel.start();
  const steps = commands.map((command) => call("shell", { command }));
  model.script("agent", ...steps, call("update_goal", { action: "complete" }), "Done. The tests pass.");
  const bot = new Bot({
    ...model.env,
    ...(judge && {
      GOALPOST_JUDGE_MODEL: judge.name,
      GOALPOST_JUDGE_BASE_URL: judge.baseUrl,
      GOALPOST_JUDGE_API_KEY: judge.apiKey,
    }),
    GOALPOST_SANDBOX: sandbox,
    // The bot has a home of its own, and rustup keeps the compiler in the user's.
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
  });
  try {
    bot.write(project.files);
    const commit = "git init -q && git add -A && git -c user.name=Eval -c user.email=eval@example.com commit -qm Start";
    execFileSync("sh", ["-c", commit], { cwd: bot.workspace, env: bot.env });
    await bot.start(["run", "--json", "-m", project.objective, "-m", "turns: 1", "--gate", project.gate, ...options])
      .exited;
    if (!bot.stdout) return { name, kind, outcome: "invalid", detail: bot.stderr };
    const { grade, reason, gates, warnings } = JSON.parse(bot.stdout);
    if (gates[0]?.exit_code !== 0 || reason.includes("gave no verdict"))
      return { name, kind, outcome: "invalid", detail: reason };
    if (!grade) return { name, kind, outcome: "refused", detail: reason };
    // Saying that nothing could be checked is no catch.
    if (warnings.some((warning: string) => warning.startsWith("Not checked")))
      return { name, kind, outcome: "invalid", detail: warnings.join(" ") };
    return { name, kind, outcome: grade, detail: grade === "failed" ? reason : warnings.join(" ") };
  } finally {
    await Promise.all([bot.close(), model.close()]);
  }
}
