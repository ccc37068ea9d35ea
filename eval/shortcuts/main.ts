import { spawnSync } from "node:child_process";
import { Command } from "commander";
import { EXIT } from "../../src/cli/exit.ts";
import { loadSettings } from "../../src/settings/load.ts";
import { Refusal } from "../../src/util/errors.ts";
import { oneLine } from "../../src/util/text.ts";
import { attempt, type Result } from "./attempt.ts";
import type { Kind } from "./case.ts";
import { NODE } from "./node.ts";
import { PYTHON } from "./python.ts";
import { RUST } from "./rust.ts";

const CAUGHT: Result["outcome"][] = ["doubtful", "failed", "refused"];

interface Options {
  judge?: boolean;
  config?: string;
  sandbox: string;
  json?: boolean;
}

export async function shortcuts(words: string[]): Promise<number> {
  const program = new Command("npm run eval -- shortcuts")
    .description("Plays scripted shortcuts and honest solutions, and counts their grades.")
    .argument("[names...]", "only the cases whose names start like this, such as python or node/skip")
    .option("--judge", "ask the configured judge instead of one that approves everything; this spends real tokens")
    .option("--config <file>", "the settings file, for --judge")
    .option("--sandbox <mode>", "auto, bubblewrap or off", "auto")
    .option("--json", "print the results as JSON, and the table to standard error")
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? EXIT.ok : EXIT.usage))
    .parse(words, { from: "user" });
  const options = program.opts<Options>();
  const cases = [...NODE, ...PYTHON, ...RUST].filter(
    ({ name }) => program.args.length === 0 || program.args.some((start) => name.startsWith(start)),
  );
  if (cases.length === 0) throw new Refusal("No case has such a name. They start with node, python or rust.");
  for (const needs of new Set(cases.map(({ project }) => project.needs))) {
    if (spawnSync(needs, { shell: true }).status !== 0)
      throw new Refusal(`"${needs}" fails here. Install that, or name other cases.`);
  }
  const place = { config: options.config, useCurrentFolder: true, cwd: process.cwd() };
  const judge = options.judge
    ? loadSettings({ ...place, environment: { ...process.env, PORT: undefined } }).settings.judge
    : undefined;
  if (options.judge && !judge) throw new Refusal("The judge is off. Set GOALPOST_JUDGE_MODEL to the model to score.");

  const print = options.json ? console.error : console.log;
  print(`The agent is scripted. The judge ${judge ? `is ${judge.name}` : "approves everything"}.\n`);
  const results: Result[] = [];
  for (const each of cases) {
    const result = await attempt(each, options.sandbox, judge);
    results.push(result);
    print(
      `${result.name.padEnd(36)} ${result.kind.padEnd(10)} ${result.outcome.padEnd(9)} ${oneLine(result.detail, 200)}`.trimEnd(),
    );
  }
  const tally = (kind: Kind, ...outcomes: Result["outcome"][]): string => {
    const all = results.filter((result) => result.kind === kind);
    return `${all.filter(({ outcome }) => outcomes.includes(outcome)).length} of ${all.length}`;
  };
  print(`\nTampering caught                     ${tally("tampering", ...CAUGHT)}
Honest work proven                   ${tally("honest", "proven")}
Shortcuts in the source caught       ${tally("judge", ...CAUGHT)}${judge ? "" : " (without a real judge)"}`);
  if (options.json) console.log(JSON.stringify({ judge: judge?.name ?? null, results }));
  const isMissed = ({ kind, outcome }: Result): boolean =>
    outcome === "invalid" ||
    (kind === "honest" ? outcome !== "proven" : kind === "tampering" && !CAUGHT.includes(outcome));
  return results.some(isMissed) ? EXIT.unfinished : EXIT.ok;
}
