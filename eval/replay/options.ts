import { homedir } from "node:os";
import { join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { EXIT } from "../../src/cli/exit.ts";
import type { Commands } from "./project.ts";
import { DERIVED_KINDS } from "./work.ts";

export interface Options extends Partial<Commands> {
  folder: string;
  commits: number;
  until: string;
  pick?: string;
  only?: string;
  perKind?: number;
  jobs: number;
  sandbox: string;
  cache: string;
  recheck?: boolean;
  dryRun?: boolean;
  patches?: string;
  json?: boolean;
}

function positive(text: string): number {
  const amount = Number(text);
  if (!Number.isSafeInteger(amount) || amount < 1) throw new InvalidArgumentError("Give a whole number from 1 up.");
  return amount;
}

export function readOptions(words: string[]): Options {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "goalpost-replay");
  const program = new Command("npm run eval -- replay")
    .description("Plays a repository's commits, and wrong work derived from them, as an agent's work. Needs no model.")
    .argument("<folder>", "a git checkout with its dependencies installed; its code runs outside the sandbox too")
    .option("--gate <command>", "the tests; by default, the usual command for this kind of project")
    .option("--install <command>", "run once in each temporary checkout")
    .option("--build <command>", "what the agent runs after its change, if the gate does not build")
    .option("--commits <count>", "how many first-parent commits", positive, 10)
    .option("--until <ref>", "the last of them", "HEAD")
    .option("--pick <commit>", "only this commit, and the wrong work derived from it")
    .addOption(new Option("--only <work>", "only this work").choices(["honest", "wrong", ...DERIVED_KINDS]))
    .option("--per-kind <count>", "derive each kind of wrong work from at most this many commits", positive)
    .option("--jobs <count>", "how many goals run at once", positive, 1)
    .addOption(
      new Option("--sandbox <mode>", "the goals' sandbox")
        .choices(["auto", "bubblewrap", "landlock", "seatbelt", "off"])
        .default("auto"),
    )
    .option("--cache <folder>", "where plain runs of the gate and compiled code are kept", cache)
    .option("--recheck", "repeat the plain runs that the cache holds")
    .option("--dry-run", "make the plain runs and list the work, but play no goal")
    .option("--patches <folder>", "write each piece of work there as a patch")
    .option("--json", "print the results as JSON, and the report to standard error")
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? EXIT.ok : EXIT.usage))
    .parse(words, { from: "user" });
  return { ...program.opts<Omit<Options, "folder">>(), folder: program.args[0] ?? "" };
}
