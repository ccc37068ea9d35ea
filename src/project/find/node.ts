import { join } from "node:path/posix";
import { type Base, tableAt } from "./base.ts";
import { reachOf } from "./follow.ts";
import { membersOf, scriptCallOf, scriptsIn } from "./packages.ts";
import type { Part } from "./part.ts";

const LOCK_FILES = [
  ["pnpm", "pnpm-lock.yaml"],
  ["yarn", "yarn.lock"],
  ["npm", "package-lock.json"],
  ["npm", "npm-shrinkwrap.json"],
] as const;
const TESTS = ["test", "test:unit", "test:ci", "test:run", "tests-only", "unit"];
/** These find their tests by themselves, so they can stand in for a script that is not allowed. */
const RUNNERS = ["vitest run", "jest", "mocha", "ava"];
const OTHERS = ["typecheck", "type-check", "check-types", "test:types", "lint", "format:check", "check"];
/** The project's own scripts that an install runs. */
const LIFECYCLE = ["preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"];
/** Matches `husky` and `husky install`, which change git's settings unless `HUSKY` is 0. */
const HUSKY = /\bhusky( install)?(?![\w/.-])/g;

type Manager = "npm" | "pnpm" | "yarn";

export async function nodePart(base: Base, folder: string): Promise<Part> {
  const manifest = await base.json(folder, "package.json");
  const named = /^(npm|pnpm|yarn)@/.exec(String(manifest.packageManager))?.[1] as Manager | undefined;
  const [locker, lock] = LOCK_FILES.find(([each, file]) => base.has(folder, file) && each === (named ?? each)) ?? [];
  const manager = named ?? locker ?? (base.has(folder, "pnpm-workspace.yaml") ? "pnpm" : "npm");
  const isBerry =
    manager === "yarn" && (base.has(folder, ".yarnrc.yml") || /^yarn@[2-9]/.test(String(manifest.packageManager)));
  const [scripts, members] = [await scriptsIn(base, folder), await membersOf(base, folder)];
  const ofMembers = await Promise.all(members.map((member) => scriptsIn(base, member)));
  const run = (script: string): string => (script === "test" ? `${manager} test` : `${manager} run ${script}`);
  const inMembers = (script: string): string[] => {
    if (!ofMembers.some((each) => each.has(script))) return [];
    if (manager === "pnpm") return [`pnpm -r --no-bail run ${script}`];
    if (isBerry) return [`yarn workspaces foreach -A run ${script}`];
    // Yarn 1 ends at the first member that fails or lacks the script, and npm can run the same scripts.
    return [`npm run ${script} --workspaces --if-present`];
  };
  const ways = (script: string): string[] => [...(scripts.has(script) ? [run(script)] : []), ...inMembers(script)];
  const exec = manager === "npm" ? "npx" : `${manager} exec`;
  const declared = scripts.has("test") ? tableAt(manifest, "devDependencies") : {};
  const runnable = (step: string): string =>
    // Matches the variables before a program that is not found without the package manager, as in `TZ=UTC jest`.
    step.replace(
      /^((?:\w+=\S* +)*)(?!\w+=|(?:npm|pnpm|yarn|npx|node|make|sh|bash|git|diff|cmp|grep|test|\[) |\S*\/)/,
      `$1${exec} `,
    );
  const steps = stepsOf(scripts.get("test") ?? "");
  const [testStep, ...laterSteps] = await fromFirstTest(base, folder, steps);
  const alone =
    (steps.length > 1 && testStep) ||
    ((await reachOf(base, run("test"), folder)).obstacle &&
      RUNNERS.find((each) => (each.split(" ")[0] ?? "") in declared));
  const tests = [...TESTS.flatMap(ways), ...(alone ? [runnable(alone)] : [])];
  return {
    install: await installOf(base, folder, { manager, lock, isBerry, members }),
    tests,
    later: () => [...laterSteps.map(runnable), ...(scripts.has("posttest") ? [run("posttest")] : [])],
    others: [...OTHERS, ...(tests.length === 0 ? ["build"] : [])].flatMap((script) => ways(script).slice(0, 1)),
    adopt(words) {
      if (!/^(npm|pnpm|yarn)$/.test(words[0] ?? ""))
        return /^(npx|node)$/.test(words[0] ?? "") ? words.join(" ") : undefined;
      const call = scriptCallOf(words, folder);
      const isWhole = call?.parameters.length === 0 && call.folder === folder && !call.isInMembers;
      return isWhole && scripts.has(call.script) ? run(call.script) : undefined;
    },
    covers: (inner) => members.includes(inner) || tests.length > 0,
  };
}

/** The steps of `xo && ava`. There are none where a step may not work without those before it. */
function stepsOf(script: string): string[] {
  const steps = script.split("&&").map((step) => step.trim());
  const isTied = (step: string): boolean =>
    /[`$]/.test(step) || /^(cd|export|set) |['";|()]/.test(step.replace(/'[^']*'|"[^"]*"/g, ""));
  return steps.some(isTied) ? [] : steps;
}

/** Of `xo && ava && tsd`, `ava` and `tsd`. The first still runs the tests where the linter fails, or is not allowed. */
async function fromFirstTest(base: Base, folder: string, steps: readonly string[]): Promise<string[]> {
  for (const [index, step] of steps.entries()) {
    const { uses = [] } = await reachOf(base, step, folder);
    if (uses.some(({ purpose }) => purpose === "test")) return steps.slice(index);
  }
  return [];
}

interface Layout {
  manager: Manager;
  lock?: string;
  isBerry: boolean;
  members: string[];
}

async function installOf(
  base: Base,
  folder: string,
  { manager, lock, isBerry, members }: Layout,
): Promise<Part["install"]> {
  const dependenciesIn = async (place: string): Promise<string[]> => {
    const manifest = await base.json(place, "package.json");
    const names = Object.keys({ ...tableAt(manifest, "dependencies"), ...tableAt(manifest, "devDependencies") });
    return names.filter((name) => !(name in tableAt(manifest, "optionalDependencies")));
  };
  const own = await dependenciesIn(folder);
  if (own.length + members.length === 0) return undefined;
  let [hasHusky, areScriptsAllowed] = [false, true];
  for (const place of [folder, ...members]) {
    const scripts = await scriptsIn(base, place);
    const text = LIFECYCLE.map((name) => scripts.get(name) ?? "").join("\n");
    const withoutHusky = text.replace(HUSKY, "true");
    hasHusky ||= withoutHusky !== text;
    areScriptsAllowed &&= !(await reachOf(base, withoutHusky, place)).obstacle;
  }
  // Hosts such as Heroku set this for Goalpost itself, and an install would then leave out the tools for tests.
  const mode = process.env.NODE_ENV === "production" ? "NODE_ENV=development " : "";
  const complete = (command: string): string =>
    areScriptsAllowed
      ? `${mode}${hasHusky ? "HUSKY=0 " : ""}${command}`
      : `${mode}${command} ${isBerry ? "--mode=skip-build" : "--ignore-scripts"}`;
  const commands = {
    npm: lock ? "npm ci" : "npm install --no-package-lock",
    pnpm: `pnpm install ${lock ? "--frozen-lockfile" : "--no-lockfile"}`,
    yarn: `yarn install ${isBerry ? "--immutable" : lock ? "--frozen-lockfile" : "--no-lockfile"}`,
  };
  const hasModules =
    !isBerry || /^nodeLinker:\s*["']?(node-modules|pnpm)/m.test(await base.read(folder, ".yarnrc.yml"));
  return {
    command: complete(commands[manager]),
    // `npm ci` begins by removing what is there, and would leave nothing if it then failed.
    update: manager === "npm" && lock ? complete("npm install --no-save") : undefined,
    into: hasModules ? "node_modules" : ".pnp.cjs",
    holds: hasModules ? own : [],
    inputs: lock
      ? [lock]
      : [
          "package.json",
          ...members.map((member) => join(member.slice(folder === "." ? 0 : folder.length + 1), "package.json")),
        ],
  };
}
