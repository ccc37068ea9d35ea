import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { tryGit } from "./git.ts";
import { quoted } from "./shell.ts";

/** Matches a command's program, such as `npm` in `CI=1 npm test`. */
const PROGRAM = /^\s*(?:\w+=\S*\s+)*(\S+)/;
/** Matches what joins two commands, such as `&&`. */
const JOINER = /&&|\|\||[;|]/;

function programsOf(command: string): string[] {
  return command.split(JOINER).map((part) => PROGRAM.exec(part)?.[1] ?? "");
}

function printed(command: string): string {
  return spawnSync("sh", ["-c", command], { encoding: "utf8" }).stdout.trim();
}

/** The sandbox gives each goal empty caches, and to fill them takes far longer than the gate does. */
function warmCaches(builds: string): Record<string, () => Record<string, string>> {
  return {
    go: () => ({ GOCACHE: join(builds, "go"), GOMODCACHE: printed("go env GOMODCACHE") }),
    cargo: () => ({ CARGO_HOME: process.env.CARGO_HOME ?? join(homedir(), ".cargo") }),
    mvn: () => ({ MAVEN_OPTS: `-Dmaven.repo.local=${join(builds, "maven")}` }),
  };
}

/** Scripts that stand in for programs, to count the gate's runs and keep caches warm while its text stays as typed. */
export class Shims {
  private readonly log: string;
  private readonly program: string;
  private canCount = false;

  /** `folder` must come first on the PATH, and be writable for commands. */
  constructor(
    readonly folder: string,
    checkout: string,
    private readonly gate: string,
    builds: string,
  ) {
    mkdirSync(folder, { recursive: true });
    this.log = join(folder, "calls.log");
    // A shell's own `cd` cannot be replaced.
    this.program = programsOf(gate).find((name) => name !== "cd") ?? "";
    const caches = warmCaches(builds);
    for (const name of new Set([...Object.keys(caches), this.program])) {
      const real = name.includes("/") ? "" : printed(`command -v ${quoted(name)}`);
      if (real.startsWith("/")) this.write(join(folder, name), name, quoted(real), caches[name]?.());
    }
    // A program such as `.venv/bin/pytest` is not looked up on the PATH. It is installed, so it can be moved aside.
    const installed = join(checkout, this.program);
    if (this.program.includes("/") && existsSync(installed) && tryGit(checkout, ["check-ignore", this.program])) {
      const aside = `${basename(installed)}.real`;
      renameSync(installed, join(dirname(installed), aside));
      this.write(installed, this.program, `"\${0%/*}"/${quoted(aside)}`);
    }
  }

  reset(): void {
    writeFileSync(this.log, "");
  }

  /** How often the gate has started since `reset`, not counting the agent's own command. Null if that is unknown. */
  gateRuns(agentRan = ""): number | null {
    if (!this.canCount) return null;
    const callsIn = (command: string): number => programsOf(command).filter((name) => name === this.program).length;
    return Math.ceil((readFileSync(this.log, "utf8").length - callsIn(agentRan)) / callsIn(this.gate));
  }

  private write(file: string, name: string, real: string, variables: Record<string, string> = {}): void {
    const lines = Object.entries(variables).map(([key, value]) => `export ${key}=${quoted(value)}`);
    if (name === this.program) {
      this.canCount = true;
      // The variable keeps the calls that the gate itself makes out of the count.
      lines.push(`[ -n "$REPLAY_IN_GATE" ] || [ "$1" = --version ] || printf . >> ${quoted(this.log)}`);
      lines.push("export REPLAY_IN_GATE=1");
    }
    writeFileSync(file, ["#!/bin/sh", ...lines, `exec ${real} "$@"\n`].join("\n"), { mode: 0o755 });
  }
}
