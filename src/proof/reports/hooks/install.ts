import { constants, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { permits } from "../../../workspace/paths.ts";
import { goWrapper } from "./go.ts";
import { nodePreload } from "./node.ts";
import type { Addition, Plan } from "./plan.ts";
import { pythonHook } from "./python.ts";
import { shimsFor } from "./shims.ts";
import { scriptsBehind, usersVariables } from "./surroundings.ts";

/** Matches a character that some variable cannot carry in a path, such as the `:` that ends one in PYTHONPATH. */
const UNQUOTABLE = /["'`:\\$\n]/;
/** Matches `--permission`, under which Node.js refuses to start with a preload from outside the allowed folders. */
const NODE_PERMISSIONS = /--(experimental-)?permission\b/;

interface Place {
  folder: string;
  command: string;
  /** The variables that the caller sets. */
  given: Record<string, string>;
  hooks: string;
  records: string;
}

/** Writes the hooks, and gives the variables that make Node.js, Python and Go load them. */
export async function installHooks({ folder, command, given, hooks, records }: Place): Promise<Record<string, string>> {
  if (UNQUOTABLE.test(hooks)) return {};
  const [scripts, own] = await Promise.all([scriptsBehind(command, folder), usersVariables(given)]);
  // Coverage tools pass over what lies in a folder of this name.
  const preload = join(hooks, "node_modules", "goalpost-tests.cjs");
  const [python, go] = [join(hooks, "python"), join(hooks, "go-test")];
  const hasSpace = hooks.includes(" ");
  const added: Addition[] = [
    { name: "PYTHONPATH", text: python, separator: ":" },
    { name: "GOFLAGS", text: hasSpace ? `"-exec='${go}'"` : `-exec=${go}`, separator: " " },
  ];
  if (!NODE_PERMISSIONS.test(`${scripts} ${own.NODE_OPTIONS}`)) {
    added.push({ name: "NODE_OPTIONS", text: `--require ${hasSpace ? `"${preload}"` : preload}`, separator: " " });
  }
  const shims = own.BASH_ENV ? undefined : shimsFor(scripts, added, hooks);
  const plan: Plan = { records, added, nodeShim: shims?.nodeFolder };
  write({
    [preload]: nodePreload(plan),
    [join(python, "sitecustomize.py")]: pythonHook(plan),
    [go]: goWrapper(plan),
    ...shims?.files,
  });

  const variables = Object.fromEntries(
    added.map(({ name, text, separator }) => [name, own[name] ? text + separator + own[name] : text]),
  );
  // A disk can be mounted so that nothing on it may run.
  if (!permits(go, constants.X_OK)) delete variables.GOFLAGS;
  else if (shims) variables.BASH_ENV = shims.startUp;
  // A task that turbo replays from its cache runs no tests, and they would look deleted.
  if (scripts.includes("turbo") && !own.TURBO_FORCE) variables.TURBO_FORCE = "true";
  return variables;
}

function write(files: Record<string, string>): void {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode: 0o755, flag: "wx" });
  }
}
