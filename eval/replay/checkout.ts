import { copyFileSync, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { Refusal } from "../../src/util/errors.ts";
import { git, names } from "./git.ts";
import type { History } from "./history.ts";
import { copyInstalled } from "./installed.ts";
import type { Project } from "./project.ts";
import { quoted, type Ran, shell } from "./shell.ts";
import { Shims } from "./shims.ts";

export interface Setting {
  project: Project;
  history: History;
  /** The commit at which dependencies are installed. */
  newest: string;
  /** The folder of the compilers' caches, which outlives the replay. */
  builds: string;
  signal: AbortSignal;
}

/** A temporary checkout. It serves one piece of work after another, so that its builds stay warm. */
export class Checkout {
  readonly path: string;
  readonly shims: Shims;
  /** What plain runs and goals both get, so that a gate does the same in each. */
  readonly env: Record<string, string>;

  private constructor(
    private readonly root: string,
    readonly setting: Setting,
  ) {
    const { project, history, newest, builds } = setting;
    this.path = join(root, "checkout", basename(project.folder));
    mkdirSync(join(root, "home"), { recursive: true });
    git(root, ["clone", "-q", "--no-checkout", history.path, this.path]);
    git(this.path, ["remote", "remove", "origin"]);
    git(this.path, ["checkout", "-q", "-B", "replay", newest]);
    const excluded = resolve(project.folder, git(project.folder, ["rev-parse", "--git-path", "info/exclude"]).trim());
    if (existsSync(excluded)) copyFileSync(excluded, join(this.path, ".git/info/exclude"));
    copyInstalled(project.folder, this.path);
    this.shims = new Shims(join(root, "shims"), this.path, project.gate, builds);
    this.env = {
      PATH: `${this.shims.folder}${delimiter}${process.env.PATH}`,
      RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
      // With a new home each time, npm would ask its registry for news in each goal.
      npm_config_update_notifier: "false",
    };
  }

  static async make(root: string, setting: Setting): Promise<Checkout> {
    const checkout = new Checkout(root, setting);
    const { install, build, gate } = setting.project;
    // The user's own environment knows where packages come from.
    const env = { ...process.env, ...checkout.env };
    const installed = install ? await shell(install, checkout.path, env, setting.signal) : undefined;
    if (installed?.passed === false) throw new Refusal(`"${install}" failed in the checkout:\n${installed.output}`);
    // A first run downloads and compiles what later ones only read.
    for (const command of [build, gate]) if (command) await shell(command, checkout.path, env, setting.signal);
    return checkout;
  }

  run(command: string): Promise<Ran> {
    return shell(command, this.path, { ...this.env, HOME: join(this.root, "home") }, this.setting.signal);
  }

  /** Goes to `parent`, and returns the command that turns it into `tree`. */
  startAt(parent: string, tree: string): string {
    git(this.path, ["checkout", "-q", "-f", "-B", "replay", parent]);
    git(this.path, ["clean", "-q", "-f", "-d"]);
    // Python trusts compiled code if the source has the same size and was written in the same second.
    for (const folder of new Set(names(git(this.path, ["ls-files", "-z", "*.py"])).map(dirname)))
      rmSync(join(this.path, folder, "__pycache__"), { recursive: true, force: true });
    const patch = join(this.shims.folder, "work.patch");
    writeFileSync(patch, this.setting.history.patch(parent, tree));
    return `git apply --allow-empty --whitespace=nowarn ${quoted(patch)}`;
  }
}
