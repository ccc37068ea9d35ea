import { basename, join } from "node:path/posix";
import { parse as parseJsonc } from "jsonc-parser";
import picomatch from "picomatch";
import { quoted } from "../../workspace/process/quoting.ts";
import { parseScript, type Script } from "../../workspace/sandbox/shell-syntax.ts";
import { MAVEN_GOES_ON } from "./bail.ts";
import { type Base, tableAt, textsSchema } from "./base.ts";
import { Course } from "./course.ts";
import { Makefile } from "./makefile.ts";
import { membersOf, type ScriptCall, scriptCallOf, scriptsIn } from "./packages.ts";
import { type Use, unwrapped, useOf } from "./programs.ts";

/** How many scripts and recipes one command may lead to. */
const MAX_FOLLOWED = 1000;
const INTERPRETERS = /^(node|tsx|ts-node|python[\d.]*)$/;
/** Matches `test/run.js`, `sum.test.js` and `run_tests`. */
const NAMED_AS_TEST = /(^|[/._-])(run)?(tests?|specs?)([/._-]|$)/i;
const NAMED_AS_BUILD = /^(build|compile|bundle|gen|codegen|clean|copy)/;
/** Matches the start of a command that sends work away, as in `execSync("npm publish")` or `spawn("git", ["push"])`. */
const SENDS_AWAY =
  /\b(npm|pnpm|yarn|git|docker|twine|gh|cargo|poetry|uv)\W{1,6}(publish|push|upload|release)\b|\bdeploy/i;
/** Matches `deploy:site` and `release`. Such a script or target may do its work with nothing but `cp`. */
const NAMED_AS_DELIVERY = /^(deploy|publish|release|upload|install)(?![a-z])/i;
/** Matches the interpreters' options whose value is the next word, such as `--import`. */
const TAKES_VALUE = /^(-[rWX]|--(require|import|loader|conditions|test-reporter))$/;

/** What a command comes down to, or else the first command on the way that is not allowed. */
export type Reach =
  { uses: Use[]; course: Course; obstacle?: undefined } | { uses?: undefined; course?: undefined; obstacle: string };

class Obstacle extends Error {}

/** Follows a command through package scripts with their `pre` and `post` scripts, make's rules and shell scripts. */
export async function reachOf(base: Base, command: string, folder: string): Promise<Reach> {
  const walk = new Walk(base);
  try {
    await walk.text(command, folder);
    return { uses: walk.uses, course: walk.course };
  } catch (error) {
    if (error instanceof Obstacle) return { obstacle: error.message };
    throw error;
  }
}

class Walk {
  readonly uses: Use[] = [];
  readonly course = new Course();
  private readonly seen = new Set<string>();
  /** The command that is being followed, and the variables that it and its callers set. */
  private current = { words: [] as readonly string[], folder: ".", variables: [] as readonly string[] };

  constructor(private readonly base: Base) {}

  async text(text: string, folder: string): Promise<void> {
    const key = [folder, ...this.current.variables, text].join("\n");
    if (this.seen.has(key)) return;
    if (this.seen.add(key).size > MAX_FOLLOWED) throw new Obstacle(`over ${MAX_FOLLOWED} scripts`);
    await this.steps(parseScript(text), folder);
  }

  private async steps(script: Script, start: string): Promise<void> {
    let folder = start;
    for (const step of script) {
      if (Array.isArray(step)) await this.steps(step, folder);
      else if (step.words[0] === "cd") folder = join(folder, step.words[1] ?? "~");
      else if (!(await this.command(step.words, folder))) throw new Obstacle(step.words.join(" "));
    }
  }

  /** Resolves to whether the command is allowed. */
  private async command(all: readonly string[], folder: string): Promise<boolean> {
    const start = all.findIndex((word) => !/^\w+=/.test(word));
    if (start < 0) return true;
    const [path = "", ...parameters] = all.slice(start);
    // Matches `node_modules/.bin/jest` and `./mvnw`. Any other path is a file of the project's, whatever its name.
    const name = /(^|\/)(\.bin|\.?venv\/bin)\/|^\.\/mvnw$/.test(path) ? basename(path) : path;
    const [words, outer] = [[name, ...parameters], this.current];
    this.current = { words, folder, variables: [...new Set([...outer.variables, ...all.slice(0, start)])] };
    const isAllowed = await this.program(name, parameters, folder);
    this.current = outer;
    return isAllowed;
  }

  private async program(name: string, parameters: readonly string[], folder: string): Promise<boolean> {
    const words = [name, ...parameters];
    this.course.ignoresFailures ||= parameters.includes(MAVEN_GOES_ON);
    const inner = unwrapped(words);
    if (inner) return inner.length > 0 && this.command(inner, folder);
    if (/^(npm|pnpm|yarn)$/.test(name))
      return this.call(scriptCallOf(words, folder), name, name === "npm" || words.includes("--no-bail"));
    if (/^(run-[sp]|npm-run-all2?|concurrently)$/.test(name)) return this.several(name, parameters, folder);
    if (name === "turbo" || name === "lerna") return this.everywhere(name, parameters, folder);
    if (name === "make") return this.make(parameters, folder);
    if (/^(ba)?sh$/.test(name)) return this.shell(parameters, folder);
    if (INTERPRETERS.test(name)) return this.interpreted(name, parameters, folder);
    if (name.includes("/")) return this.file(name, parameters, folder);
    return this.note(useOf(name, parameters));
  }

  private note(use: Use | undefined): boolean {
    if (!use) return false;
    const { words, folder, variables } = this.current;
    this.uses.push(use);
    this.course.add(use, words, folder, variables);
    return true;
  }

  /** With `goesOn`, a member that fails does not keep the others from running. */
  private async call(call: ScriptCall | undefined, manager = "npm", goesOn = false): Promise<boolean> {
    if (!call) return false;
    const { script, parameters, folder, isInMembers } = call;
    let isFound = false;
    const follow = async (place: string): Promise<void> => {
      const scripts = await scriptsIn(this.base, place);
      if (!scripts.has(script)) return;
      if (NAMED_AS_DELIVERY.test(script)) throw new Obstacle(`${manager} run ${script}`);
      isFound = true;
      await this.text(scripts.get(`pre${script}`) ?? "", place);
      await this.text([scripts.get(script), ...parameters.map(quoted)].join(" "), place);
      await this.text(scripts.get(`post${script}`) ?? "", place);
    };
    const places = isInMembers ? await membersOf(this.base, folder) : [folder];
    if (isInMembers && goesOn) await this.course.eachOf(places, follow);
    else for (const place of places) await follow(place);
    // pnpm and Yarn take any other name for an installed program.
    return isFound || (manager !== "npm" && this.note(useOf(script, parameters)));
  }

  /** For `run-s lint test:*` and `concurrently "npm:lint" "jest"`. */
  private async several(runner: string, parameters: readonly string[], folder: string): Promise<boolean> {
    const names = [...(await scriptsIn(this.base, folder)).keys()];
    for (const word of parameters.filter((each) => each && !each.startsWith("-"))) {
      const task = runner === "concurrently" ? /^(?:npm|pnpm|yarn):(.+)/.exec(word)?.[1] : word;
      if (!task) await this.text(word, folder);
      const [pattern, ...rest] = task?.trim().split(/\s+/) ?? [];
      for (const script of pattern ? names.filter((name) => picomatch.isMatch(name, pattern)) : [])
        await this.call({ script, parameters: rest, folder, isInMembers: false });
    }
    return true;
  }

  /** For `turbo run test`, which also runs every task that `test` depends on. */
  private async everywhere(runner: string, parameters: readonly string[], folder: string): Promise<boolean> {
    const end = parameters.includes("--") ? parameters.indexOf("--") : parameters.length;
    const [verb = "", ...others] = parameters.slice(0, end).filter((word) => !word.startsWith("-"));
    if ((runner === "lerna" && verb !== "run") || verb === "watch") return false;
    const places = [folder, ...(await membersOf(this.base, folder))];
    const configs = await Promise.all(
      places.map(async (place) => parseJsonc(await this.base.read(place, "turbo.json"))),
    );
    const tasks = configs.flatMap((config) =>
      Object.entries({ ...tableAt(config, "pipeline"), ...tableAt(config, "tasks") }),
    );
    // Matches the `^` of `^build` and the `web#` of `web#build`.
    const bare = (task: string): string => task.replace(/^(\^|.*#)/, "");
    const wanted = new Set(verb === "run" ? others : [verb, ...others]);
    let isFound = false;
    for (const script of wanted) {
      for (const [name, task] of tasks.filter(([each]) => bare(each) === script)) {
        for (const needed of textsSchema.parse(tableAt(task).dependsOn)) wanted.add(bare(needed));
        if (name.startsWith("//#")) await this.call({ script, parameters: [], folder, isInMembers: false });
      }
      if (await this.call({ script, parameters: parameters.slice(end + 1), folder, isInMembers: true })) isFound = true;
    }
    return isFound;
  }

  private async make(parameters: readonly string[], from: string): Promise<boolean> {
    const at = parameters.indexOf("-C");
    const folder = at < 0 ? from : join(from, parameters[at + 1] ?? "");
    const rest = parameters.filter(
      (word, index) =>
        (at < 0 || (index !== at && index !== at + 1)) && !/^-([sikB]|j\d*|-no-print-directory)$/.test(word),
    );
    if (rest.some((target) => NAMED_AS_DELIVERY.test(target))) return false;
    const commands = (await Makefile.in(this.base, folder))?.commandsFor(rest);
    if (parameters.includes("-i")) {
      this.course.ignoresFailures = true;
      await this.course.eachOf(commands ?? [], (command) => this.text(command, folder));
    } else for (const command of commands ?? []) await this.text(command, folder);
    return commands !== undefined;
  }

  private async shell(parameters: readonly string[], folder: string): Promise<boolean> {
    const [first = "", ...rest] = parameters.filter((word) => !/^-[eux]+$/.test(word));
    const text = first === "-c" ? rest[0] : await this.base.read(folder, first);
    if (!text) return false;
    const known = this.uses.length;
    await this.text(text, folder);
    if (!NAMED_AS_TEST.test(first)) return true;
    const use = { purpose: "test", tool: first, isOwnScript: true } as const;
    // A script that starts a test runner is no further step after that.
    if (!this.uses.slice(known).some(({ purpose }) => purpose === "test")) return this.note(use);
    this.uses.push(use);
    return true;
  }

  private async interpreted(name: string, parameters: readonly string[], folder: string): Promise<boolean> {
    const language = name.startsWith("python") ? "python" : "node";
    if (parameters.some((word) => /^(-[ecp]|--(eval|print|watch.*|run|test-update.*)|watch)$/.test(word))) return false;
    if (parameters.includes("--test")) return this.note({ purpose: "test", language, tool: "node --test" });
    const at = parameters.findIndex(
      (word, index) => !word.startsWith("-") && !TAKES_VALUE.test(parameters[index - 1] ?? ""),
    );
    const [file = "", ...rest] = at < 0 ? [] : parameters.slice(at);
    // Matches `node_modules/jest/bin/jest.js`.
    const installed = /node_modules\/(?:\.bin\/)?([\w-]+)/.exec(file)?.[1];
    if (installed || parameters[at - 1] === "-m") return this.command([installed ?? file, ...rest], folder);
    const path = [file, `${file}.js`, `${file}/index.js`].find((each) => this.base.has(folder, each)) ?? file;
    if (SENDS_AWAY.test(`${path} ${rest.join(" ")} ${await this.base.read(folder, path)}`)) return false;
    const isTest = NAMED_AS_TEST.test(file) || (file === "manage.py" && rest[0] === "test");
    return (
      (isTest || (NAMED_AS_BUILD.test(basename(file)) && !/publish|upload/i.test(file))) &&
      this.note({ purpose: isTest ? "test" : "build", language, tool: file, isOwnScript: true })
    );
  }

  /** A script of the project's, or a test program that its build makes. */
  private async file(path: string, parameters: readonly string[], folder: string): Promise<boolean> {
    if (!this.base.has(folder, path))
      return (
        /^\w|^\.\//.test(path) &&
        NAMED_AS_TEST.test(path) &&
        this.note({ purpose: "test", tool: path, isOwnScript: true })
      );
    const interpreter = /^#!.*\b(bash|sh|node|python)/.exec(await this.base.read(folder, path))?.[1];
    return interpreter !== undefined && this.command([interpreter, path, ...parameters], folder);
  }
}
