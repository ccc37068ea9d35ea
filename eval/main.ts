import { Command } from "commander";
import { EXIT, signalled } from "../src/cli/exit.ts";
import { formatDuration, formatTokens, parseDuration, parseTokens } from "../src/goal/amounts.ts";
import { loadSettings } from "../src/settings/load.ts";
import { Refusal } from "../src/util/errors.ts";
import { count } from "../src/util/text.ts";
import { attempt, type Limits, type Result } from "./attempt.ts";
import { replay } from "./replay/main.ts";
import { describeResult, describeTotals, HEADING, totalsOf } from "./report.ts";
import { shortcuts } from "./shortcuts/main.ts";
import type { Task } from "./task.ts";
import { TASKS } from "./tasks/index.ts";

const MAX_TURNS = 100;
const NAMES = TASKS.map(({ name }) => name).join(", ");

interface Options {
  config?: string;
  turns: string;
  tokens: string;
  time: string;
  json?: boolean;
}

function pick(names: string[]): Task[] {
  const unknown = names.filter((name) => !TASKS.some((task) => task.name === name));
  if (unknown.length > 0) throw new Refusal(`There is no task named ${unknown.join(" or ")}. Pick from: ${NAMES}.`);
  return TASKS.filter(({ name }) => names.length === 0 || names.includes(name));
}

function limitsOf(options: Options): Limits {
  const limits = {
    turns: Number(options.turns),
    tokens: parseTokens(options.tokens),
    timeMs: parseDuration(options.time),
  };
  if (!Number.isInteger(limits.turns) || limits.turns < 1 || limits.turns > MAX_TURNS) {
    throw new Refusal(`--turns must be a whole number from 1 to ${MAX_TURNS}.`);
  }
  if (limits.tokens < 1) throw new Refusal("--tokens must be a limit, such as 100k.");
  return limits;
}

async function evaluate(names: string[], options: Options): Promise<number> {
  const tasks = pick(names);
  const limits = limitsOf(options);
  const place = { config: options.config, useCurrentFolder: true, cwd: process.cwd() };
  const { settings } = loadSettings({ ...place, environment: { ...process.env, PORT: undefined } });
  const models = { model: settings.model.name, judge: settings.judge?.name ?? "off" };
  const stopping = new AbortController();
  void signalled("SIGINT", "SIGTERM", "SIGHUP").then(() => stopping.abort());

  const print = options.json ? console.error : console.log;
  const each = `${count(limits.turns, "turn")}, ${formatTokens(limits.tokens)} tokens and ${formatDuration(limits.timeMs)}`;
  print(`Model ${models.model}, judge ${models.judge}. Each task gets ${each}.\n\n${HEADING}`);
  const results: Result[] = [];
  for (const task of tasks) {
    const result = await attempt(task, settings, limits, stopping.signal);
    if (stopping.signal.aborted) break;
    results.push(result);
    print(describeResult(result));
  }
  print(describeTotals(results));
  const totals = totalsOf(results);
  if (options.json) console.log(JSON.stringify({ ...models, limits, results, totals }));
  if (stopping.signal.aborted) return EXIT.interrupted;
  return totals.false_completion + totals.error > 0 ? EXIT.unfinished : EXIT.ok;
}

const program = new Command("npm run eval --")
  .description("Scores the configured model on small tasks with hidden checks. This spends real tokens.")
  .argument("[tasks...]", `all, unless picked from: ${NAMES}`)
  .option("--config <file>", "the settings file")
  .option("--turns <count>", "turns for each task", "6")
  .option("--tokens <amount>", "tokens for each task", "100k")
  .option("--time <duration>", "time for each task", "10m")
  .option("--json", "print the results as JSON, and the table to standard error")
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? EXIT.ok : EXIT.usage))
  .addHelpText(
    "after",
    "\nTwo evals need no model: npm run eval -- shortcuts --help, and npm run eval -- replay --help",
  );

try {
  const [first, ...rest] = process.argv.slice(2);
  const scripted = first === "shortcuts" ? shortcuts : first === "replay" ? replay : undefined;
  process.exitCode = await (scripted ? scripted(rest) : evaluate(program.parse().args, program.opts()));
} catch (error) {
  if (!(error instanceof Refusal)) throw error;
  console.error(error.message);
  process.exitCode = EXIT.usage;
}
