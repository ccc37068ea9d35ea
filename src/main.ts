#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { setFlagsFromString } from "node:v8";
import { Argument, Command, CommanderError, Option } from "commander";
import { AGENT_NAMES } from "./agent/acp/profiles.ts";
import { EXIT } from "./cli/exit.ts";
import { Refusal } from "./util/errors.ts";

const { version, description } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));
const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

// A reader such as `head` may leave early. Crashing then would leave the agent's commands running.
const outputs = [process.stdout, process.stderr].map((stream) => stream.on("error", () => {}));

let exitCode = 0;
const program = new Command("goalpost")
  .description(description)
  .version(version)
  .option("--config <file>", "the settings file")
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError("Run it with --help to see how it is used.")
  .exitOverride();

// Each command is loaded only when it runs, which keeps the start quick.
program
  .command("start")
  .description("run the gateway for Telegram, Discord and the dashboard")
  .action(async () => {
    // Loaded code survives its first collections, which V8 would answer with 7 MiB more room for new objects.
    setFlagsFromString("--semi-space-growth-factor=1");
    // `require` reads the hundreds of modules in one go, which is a seventh quicker than the import alone.
    if (process.features.require_module) createRequire(import.meta.url)("./cli/start.js");
    const { start } = await import("./cli/start.ts");
    const { mayBeOurs, SettingsError } = await import("./settings/load.ts");
    exitCode = await start(program.opts()).catch(async (error) => {
      if (!(error instanceof SettingsError && error.isBlank && process.stdin.isTTY && process.stdout.isTTY))
        throw error;
      const ownFile = error.file && mayBeOurs(error.file, {}) ? error.file : undefined;
      const config = program.opts().config ?? ownFile;
      const code = await (await import("./cli/init.ts")).init({ config, insteadOf: error });
      return code === EXIT.ok ? start(program.opts()) : code;
    });
  });

program
  .command("machine")
  .description("run chats on this machine, for a gateway that has GOALPOST_MACHINES=on")
  .requiredOption("--name <name>", "what /machine calls it, such as laptop")
  .action(async (options) => {
    exitCode = await (await import("./cli/machine.ts")).machine({ ...program.opts(), ...options });
  });

/** Commander would store `--no-gate` in the place of `--gate`, and so silently drop one of the two. */
function noGate(): Option {
  const option = new Option("--no-gate", "do not look for the project's own install and checks");
  return Object.assign(option, { attributeName: () => "findsChecks" });
}

program
  .command("chat")
  .description("talk to the agent in this terminal, working in the current folder")
  .action(async () => {
    exitCode = await (await import("./cli/chat.ts")).chat(program.opts());
  });

program
  .command("run")
  .description("run one goal in the current folder; exits 0 only when it is complete")
  .argument("[objective]", "what you want done, in quotes, with any contract lines")
  .option("--goal [budget]", "a token budget such as 500k")
  .option("-m, --message <text>", "the objective, given line by line; may be repeated", collect)
  .option("--gate <command>", "a command that must exit 0; may be repeated", collect)
  .addOption(noGate())
  .option("--setup <command>", "such as npm ci; the gates must also pass on a fresh copy after it")
  .addOption(new Option("--agent <name>", "the agent that does the work").choices(AGENT_NAMES))
  .option("--ship", "once the goal is complete, push its work to origin and open a pull request")
  .option("--json", "print the result as JSON, and the progress to standard error")
  .action(async (objective, options) => {
    exitCode = await (await import("./cli/run.ts")).run({ ...program.opts(), ...options, objective });
  });

program
  .command("verify")
  .description("grade the current branch's commits, whoever wrote them; exits 1 if they are doubtful or fail")
  .argument("[objective]", "what the branch is meant to do, in quotes; by default, its commits' subjects")
  .option("--base <ref>", "the branch that it goes into; by default, origin's default branch, main or master")
  .option("--gate <command>", "a command that must exit 0; may be repeated", collect)
  .addOption(noGate())
  .option("--setup <command>", "such as npm ci; the gates then run after it, without the ignored files")
  .option("--json", "print the result as JSON")
  .action(async (objective, options) => {
    exitCode = await (await import("./cli/verify.ts")).verify({ ...program.opts(), ...options, objective });
  });

program
  .command("init")
  .description("choose a model, connect the bots and write the settings file")
  .action(async () => {
    exitCode = await (await import("./cli/init.ts")).init(program.opts());
  });

program
  .command("login")
  .description("run an installed agent's own sign-in, for Goalpost to use")
  .addArgument(new Argument("<agent>").choices(AGENT_NAMES.filter((name) => name !== "builtin")))
  .argument("[arguments...]", "after --: other arguments for its program, or for acp a whole command")
  .action(async (agent, words) => {
    exitCode = await (await import("./cli/login.ts")).login(agent, words, program.opts());
  });

program
  .command("unpair")
  .description("take a paired user's access away, at once; without an id, list who is paired")
  .argument("[ids...]", "such as 12345 or telegram:12345")
  .option("--all", "everyone who is paired")
  .action(async (ids, options) => {
    exitCode = await (await import("./cli/unpair.ts")).unpair(ids, { ...program.opts(), ...options });
  });

program
  .command("doctor")
  .description("check the settings, tokens, models, store and sandbox")
  .action(async () => {
    exitCode = await (await import("./cli/doctor.ts")).doctor(program.opts());
  });

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof Refusal) console.error(error.message);
  else if (!(error instanceof CommanderError)) throw error;
  exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : EXIT.usage;
}
// Sockets and paced sends would keep the process alive, so it exits once its output is written.
await Promise.all(outputs.map((stream) => new Promise((done) => stream.write("", done))));
process.exit(exitCode);
