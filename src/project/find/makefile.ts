import type { Base } from "./base.ts";

const NAMES = ["GNUmakefile", "makefile", "Makefile"];
const MAX_INCLUDES = 10;
/** How many values of a variable that is set more than once are looked at. */
const MAX_VALUES = 20;
const MAX_DEPTH = 100;
const MAX_EXPANSIONS = 20;
const MAX_LINE_LENGTH = 20_000;
/** Matches `CFLAGS += -O2`, and captures the name, the operator and the value. */
const ASSIGNMENT = /^(?:(?:export|override) +)?([\w.-]+)\s*(::?|[?+!]?)=\s*(.*)$/;
/** Matches `test: build ; ./run`, and captures the targets, the prerequisites and the recipe. */
const RULE = /^([^:=]+?)\s*::?(?!=)([^;]*)(?:;(.*))?$/;
/** Matches `$(CC)` or `$(wildcard *.c)`, with nothing nested in it. */
const REFERENCE = /\$[({]([^(){}]*)[)}]/g;
const BUILT_IN = { MAKE: "make", CC: "cc", CXX: "c++", AR: "ar", RM: "rm -f", CURDIR: "." };
/** Stands for what is not worked out. As a program or a prerequisite, it rules the target out. */
const UNKNOWN = "__unknown__";

interface Rule {
  targets: string[];
  prerequisites: string[];
  recipe: string[];
}

/** Enough of a Makefile to tell which commands a target may run. Both sides of every condition count. */
export class Makefile {
  private readonly variables = new Map<string, string[]>();
  private readonly rules: Rule[] = [];
  private readonly lines: string[] = [];
  /** The file includes one that the base lacks, or makes rules as it is read. */
  private isOpaque = false;

  static async in(base: Base, folder: string): Promise<Makefile | undefined> {
    const name = NAMES.find((each) => base.has(folder, each));
    if (!name) return undefined;
    const makefile = new Makefile();
    const files = [name];
    for (const [index, file] of files.entries()) {
      if (index > MAX_INCLUDES) return undefined;
      for (const { path, isOptional } of makefile.take(await base.read(folder, file)))
        if (base.has(folder, path)) files.push(path);
        else makefile.isOpaque ||= !isOptional;
    }
    return makefile;
  }

  get phony(): string[] {
    return this.rules.flatMap(({ targets, prerequisites }) => (targets.includes(".PHONY") ? prerequisites : []));
  }

  private has(target: string): boolean {
    return this.rules.some(({ targets }) => targets.includes(target));
  }

  /** The prerequisites of a target that are jobs of their own, and no files. */
  jobsBefore(target: string): string[] {
    const { phony } = this;
    const all = this.rules.flatMap(({ targets, prerequisites }) => (targets.includes(target) ? prerequisites : []));
    return all.filter((name) => this.has(name) && (phony.includes(name) || /^[a-z-]+$/.test(name)));
  }

  /** The shell commands that make may run for these targets, in order. Undefined if they cannot be told. */
  commandsFor(wanted: readonly string[]): string[] | undefined {
    const first =
      this.variables.get(".DEFAULT_GOAL")?.[0] ??
      this.rules.flatMap(({ targets }) => targets).find((name) => /^[^.%]+$/.test(name));
    const goals = wanted.length > 0 ? wanted : [first ?? UNKNOWN];
    if (this.isOpaque || !goals.every((target) => this.has(target))) return undefined;
    const ways = Math.min(MAX_VALUES, Math.max(1, ...[...this.variables.values()].map(({ length }) => length)));
    const commands: string[] = [];
    // make runs every `$(shell …)` that it meets while it reads the file.
    for (const line of this.lines) this.expand(line, commands);
    for (const target of this.inOrder(goals)) {
      if (target.includes(UNKNOWN)) return undefined;
      for (const { prerequisites, recipe } of this.rulesFor(target)) {
        for (const line of recipe)
          for (let way = 0; way < ways; way++) {
            const automatic = line.replaceAll("$@", target).replace(/\$[<^]/g, prerequisites[0] ?? "");
            commands.push(this.expand(automatic, commands, way).replace(/^[\s@+-]+/, ""));
          }
      }
    }
    return [...new Set(commands)];
  }

  private rulesFor(target: string): Rule[] {
    return this.rules.filter(({ targets }) => targets.some((each) => fits(each, target)));
  }

  /** The targets and all that they need, each after its prerequisites. */
  private inOrder(targets: readonly string[], seen = new Set<string>(), depth = 0): string[] {
    if (depth > MAX_DEPTH) return [UNKNOWN];
    return targets.flatMap((target) => {
      if (seen.has(target)) return [];
      seen.add(target);
      const needed = this.rulesFor(target).flatMap(({ prerequisites }) =>
        prerequisites.filter((name) => !name.includes("%")),
      );
      return [...this.inOrder(needed, seen, depth + 1), target];
    });
  }

  /** Returns the files that the text includes. */
  private take(text: string): { path: string; isOptional: boolean }[] {
    const included: { path: string; isOptional: boolean }[] = [];
    let rule: Rule | undefined;
    for (const whole of text.replace(/\\\n\s*/g, " ").split("\n")) {
      if (whole.startsWith("\t") && rule) {
        rule.recipe.push(whole);
        continue;
      }
      const line = whole.replace(/#.*/, "").trim();
      this.isOpaque ||= /\$[({]eval\b/.test(line) || line.length > MAX_LINE_LENGTH;
      if (this.isOpaque) break;
      this.lines.push(line);
      const [, name, operator, value = ""] = ASSIGNMENT.exec(line) ?? [];
      const [, optional, files] = /^([-s]?)include\s+(.*)$/.exec(line) ?? [];
      const [, targets, prerequisites = "", recipe] =
        RULE.exec(this.expand(line.split(";")[0] ?? "", []) + line.replace(/^[^;]*/, "")) ?? [];
      if (name) this.assign(name, operator ?? "", value);
      else if (/^define\s/.test(line)) this.assign(line.split(/\s+/)[1] ?? "", "", UNKNOWN);
      else if (files)
        included.push(...wordsOf(this.expand(files, [])).map((path) => ({ path, isOptional: optional !== "" })));
      else if (targets) {
        rule = { targets: wordsOf(targets), prerequisites: wordsOf(prerequisites), recipe: recipe ? [recipe] : [] };
        this.rules.push(rule);
      }
    }
    return included;
  }

  private assign(name: string, operator: string, value: string): void {
    const earlier = this.variables.get(name) ?? [];
    if (operator === "!") this.lines.push(`$(shell ${value})`);
    if (operator === "+" && earlier.length > 0)
      this.variables.set(
        name,
        earlier.map((each) => `${each} ${value}`),
      );
    else this.variables.set(name, [...earlier, operator === "!" ? UNKNOWN : value]);
  }

  /** `way` picks among the values of a variable that is set more than once. Commands of `$(shell …)` go to `run`. */
  private expand(line: string, run: string[], way = -1): string {
    const evaluate = (_whole: string, inner: string): string => {
      const [, call, rest = ""] = /^([a-z-]+)\s(.*)$/s.exec(inner) ?? [];
      if (call === "shell") run.push(rest.replaceAll("\0", "$"));
      if (call) return /^(wildcard|info|warning|error)$/.test(call) ? "" : UNKNOWN;
      // Matches `SOURCES:.c=.o`.
      const [, name = "", from, to = ""] = /^([^:]*)(?::%?(.*?)=%?(.*))?$/s.exec(inner) ?? [];
      const values = this.variables.get(name);
      const value = values?.at(way) ?? values?.at(-1) ?? (Object.hasOwn(BUILT_IN, name) ? Object(BUILT_IN)[name] : "");
      return (from ? value.replaceAll(from, to) : value).replaceAll("$$", "\0");
    };
    let text = line.replaceAll("$$", "\0");
    for (let round = 0; round < MAX_EXPANSIONS && text.length < MAX_LINE_LENGTH && /\$[({]/.test(text); round++)
      text = text.replace(REFERENCE, evaluate);
    if (/\$[({]shell\s/.test(text)) run.push(UNKNOWN);
    return /\$[({]/.test(text) ? UNKNOWN : text.replaceAll("\0", "$");
  }
}

function wordsOf(text: string): string[] {
  return text.split(/[\s|]+/).filter(Boolean);
}

/** Whether a rule's target, which may be a pattern such as `%.o` or `.c.o`, stands for `name`. */
function fits(target: string, name: string): boolean {
  const [start = "", end] = target.replace(/^\.\w+(?=\.\w+$)/, "%").split("%");
  return end === undefined ? target === name : name.startsWith(start) && name.endsWith(end);
}
