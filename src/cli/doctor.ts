import { harmless, hasColour } from "../adapters/terminal/render.ts";
import { SettingsError } from "../settings/load.ts";
import { count } from "../util/text.ts";
import { agentCheck } from "./checks/agents.ts";
import { examine, type Finding } from "./checks/check.ts";
import { author, git, gitToken } from "./checks/git.ts";
import { fallback, judge, model, otherModels, voice } from "./checks/models.ts";
import { discord, telegram } from "./checks/platforms.ts";
import { push } from "./checks/push.ts";
import { mcp, sandbox, store, workspace } from "./checks/system.ts";
import { EXIT } from "./exit.ts";
import { loadDespitePort } from "./parts.ts";
import { adoptVariables, describeProxies } from "./process-variables.ts";

const CHECKS = [
  ...[store, sandbox, workspace],
  ...[git, gitToken, author, push],
  ...[telegram, discord, mcp],
  ...[model, otherModels, judge, fallback, voice],
];
const MARKS = { ok: ["✓", 32], unset: ["-", 39], warning: ["!", 33], failed: ["✗", 31] };
const NAME_WIDTH = 11;

export async function doctor({ config }: { config?: string }): Promise<number> {
  let loaded: ReturnType<typeof loadDespitePort>;
  try {
    loaded = loadDespitePort({ config, useCurrentFolder: true, environment: process.env, cwd: process.cwd() });
  } catch (error) {
    if (!(error instanceof SettingsError)) throw error;
    report("Settings", { level: "failed", detail: error.message });
    return EXIT.usage;
  }
  const { settings, warnings, ignoredPort } = loaded;
  if (ignoredPort) warnings.push("This shell's PORT would stop goalpost start. Unset it, or set it to a port number.");
  await adoptVariables(settings);
  const lines = [`Read from ${settings.file ?? "the environment"}.`, ...describeProxies(settings), ...warnings];
  report("Settings", { level: warnings.length > 0 ? "warning" : "ok", detail: lines.join("\n") });

  // The checks run together, so that the whole takes no longer than one check's limit.
  const checks = [...CHECKS, ...settings.installed.map(agentCheck)];
  const running = checks.map((check) => ({ name: check.name, found: examine(check, settings) }));
  let failures = 0;
  for (const { name, found } of running) {
    const finding = await found;
    report(name, finding);
    if (finding.level === "failed") failures++;
  }
  console.log(failures > 0 ? `\n${count(failures, "check")} failed.` : "\nGoalpost is ready.");
  return failures > 0 ? EXIT.unfinished : EXIT.ok;
}

function report(name: string, { level, detail }: Finding): void {
  const [mark, colour] = MARKS[level];
  const text = harmless(detail).replaceAll("\n", `\n  ${" ".repeat(NAME_WIDTH)}`);
  const shown = hasColour(process.stdout) ? `\x1b[${colour}m${mark}\x1b[39m` : mark;
  console.log(`${shown} ${name.padEnd(NAME_WIDTH)}${text}`);
}
