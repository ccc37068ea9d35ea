import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { commands } from "../src/features/list.ts";

const root = new URL("../src/", import.meta.url);
const sources = readdirSync(root, { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".ts"))
  .map((path) => ({ path, text: readFileSync(new URL(path, root), "utf8") }));

const BELOW_WORK = ["goal/", "model/", "workspace/", "store/", "adapters/adapter.ts", "type settings/"];
const BELOW_FEATURES = [
  "features/feature.ts",
  "commands/",
  "chat/",
  "goal/",
  "proof/gates.ts",
  "workspace/",
  "store/store.ts",
];
/** What the files under each path may import besides their own folder and `util/`. "type" allows types only. */
const ALLOWED: Record<string, string[]> = {
  "main.ts": ["cli/", "settings/", "agent/acp/profiles.ts"],
  cli: [
    "machines/",
    "work/carry-out.ts",
    "work/defaults.ts",
    "proof/",
    "forge/",
    "gateway/",
    "features/",
    "commands/",
    "chat/",
    "goal/",
    "agent/",
    "model/",
    "workspace/",
    "store/",
    "settings/",
    "adapters/",
  ],
  "gateway/overview/": ["forge/state.ts", "tasks/state.ts", "digest/"],
  "gateway/chat-parts.ts": ["forge/state.ts", "forge/address.ts"],
  gateway: [
    "features/",
    "commands/",
    "loop/",
    "chat/",
    "work/",
    "type agent/",
    "agent/tools/tool.ts",
    "type adapters/web/view.ts",
    "type adapters/web/work-view.ts",
    ...BELOW_WORK,
  ],
  machines: [
    "gateway/",
    "commands/",
    "features/",
    "tasks/",
    "type adapters/web/view.ts",
    "forge/state.ts",
    "chat/",
    "goal/",
    "store/",
    "adapters/adapter.ts",
  ],
  commands: [
    "workspace/paths.ts",
    "loop/",
    "chat/",
    "goal/",
    "type work/",
    "type proof/",
    "store/store.ts",
    "work/files/",
    "work/results.ts",
    "type model/",
    "type workspace/",
    "workspace/process/identity.ts",
    "type adapters/adapter.ts",
  ],
  "commands/project.ts": ["forge/state.ts"],
  "commands/project": ["project/wording.ts"],
  "gateway/chat-parts": ["project/stored.ts"],
  project: ["goal/", "proof/", "workspace/", "store/store.ts"],
  "project/feature.ts": ["features/feature.ts"],
  "project/state.ts": ["chat/slice.ts"],
  "project/after-repo.ts": ["type chat/", "forge/"],
  "forge/repo-command.ts": ["project/after-repo.ts"],
  "forge/verify/index.ts": ["project/for-claim.ts"],
  "cli/verify": ["project/"],
  "work/": ["project/"],
  "features/list.ts": ["forge", "project", "tasks", "digest", "machines"].map((name) => `${name}/feature.ts`),
  features: ["commands/", "chat/", "goal/", "store/store.ts", "type work/results.ts"],
  forge: [...BELOW_FEATURES, "work/results.ts", "type work/", "type settings/", "type proof/"],
  "forge/state.ts": ["adapters/adapter.ts"],
  "forge/ship/failure.ts": ["type adapters/adapter.ts"],
  "forge/verify/": ["proof/review.ts"],
  "forge/merge/": ["proof/index.ts"],
  tasks: [...BELOW_FEATURES, "forge/", "adapters/adapter.ts"],
  "features/feature.ts": ["type adapters/adapter.ts"],
  digest: [...BELOW_FEATURES, "forge/state.ts", "forge/follow/state.ts", "tasks/state.ts", "type adapters/"],
  "chat/handle.ts": [
    "type settings/",
    "type work/ask.ts",
    "type work/job.ts",
    "type work/results.ts",
    "type workspace/",
    "type tasks/starter.ts",
  ],
  "store/migrations/": ["workspace/records.ts", "workspace/folder-locks.ts"],
  loop: ["chat/", "goal/", "work/order.ts", "model/model.ts", "type agent/", "type adapters/adapter.ts"],
  chat: [
    "type adapters/web/view.ts",
    "type adapters/web/message-view.ts",
    "goal/",
    "store/",
    "model/model.ts",
    "adapters/adapter.ts",
  ],
  work: ["agent/", "proof/", ...BELOW_WORK],
  proof: ["agent/", "goal/", "model/model.ts", "workspace/"],
  adapters: ["type settings/", "type goal/", "type workspace/checkpoints/types.ts"],
  agent: ["model/", "workspace/"],
  settings: ["goal/terms.ts", "agent/acp/profiles.ts", "type model/", "type workspace/"],
  model: [],
  goal: [],
  workspace: [],
  store: [],
  util: [],
};

function importsOf(text: string) {
  const found = text.matchAll(/^(?:import|export) (type )?(?:[^;"]*from )?"([^"]+)";|\bimport\("([^"]+)"\)/gm);
  return [...found].map(([, type = "", target, lazy]) => ({ type, target: target ?? lazy ?? "" }));
}

function ownImports({ path, text }: { path: string; text: string }) {
  return importsOf(text)
    .filter(({ target }) => target.startsWith(".") && target.endsWith(".ts"))
    .map(({ type, target }) => ({ type, target: posix.join(posix.dirname(path), target) }));
}

function circlesIn(files: typeof sources) {
  const targets = new Map(files.map((file) => [file.path, ownImports(file).map(({ target }) => target)]));
  const visited = new Set<string>();
  const visit = (path: string, trail: string[]): string[] => {
    if (trail.includes(path)) return [[...trail.slice(trail.indexOf(path)), path].join(" → ")];
    if (visited.has(path)) return [];
    visited.add(path);
    return (targets.get(path) ?? []).flatMap((target) => visit(target, [...trail, path]));
  };
  return files.flatMap(({ path }) => visit(path, []));
}

function forbiddenImports({ path, text }: { path: string; text: string }) {
  const [layer = ""] = path.split("/");
  const allowed = [`${layer}/`, "util/", ...(ALLOWED[layer] ?? [])];
  for (const [start, more] of Object.entries(ALLOWED))
    if (start.includes("/") && path.startsWith(start)) allowed.push(...more);
  return ownImports({ path, text })
    .filter(
      ({ type, target }) => !allowed.some((start) => target.startsWith(start) || (type + target).startsWith(start)),
    )
    .map(({ target }) => `${path} imports ${target}`);
}

function linesMatching(folder: string, pattern: RegExp) {
  const files = sources.filter(({ path }) => path.startsWith(folder));
  expect(files).not.toEqual([]);
  return files.flatMap(({ path, text }) =>
    text
      .split("\n")
      .filter((line) => !/^\s*(\/\/|\/?\*)/.test(line) && pattern.test(line))
      .map((line) => `${path}: ${line.trim()}`),
  );
}

test("imports run one way", () => {
  expect(sources.flatMap(forbiddenImports)).toEqual([]);
});

test("no files import each other in a circle, not even for types", () => {
  expect(circlesIn(sources)).toEqual([]);
  const pair = [
    { path: "a.ts", text: 'import { b } from "./b.ts";' },
    { path: "b.ts", text: 'import type { A } from "./a.ts";' },
  ];
  expect(circlesIn(pair)).toEqual(["a.ts → b.ts → a.ts"]);
});

test.each([
  'import {\n  a,\n} from "../goal/goal.ts";',
  'export type { A } from "../gateway/gateway.ts";',
  'await import("../store/index.ts");',
  'import { a } from "../settings/load.ts";',
])("an adapter with %j would be caught", (text) => {
  expect(forbiddenImports({ path: "adapters/a.ts", text })).toHaveLength(1);
});

test.each(["goal/", "loop/", "chat/edit.ts", "chat/buttons.ts"])("%s has no I/O, clock or chance", (folder) => {
  expect(linesMatching(folder, /from "(?!\.|zod"|picomatch")|util\/log/)).toEqual([]);
  const impure =
    /Date\.now|new Date\(\)|performance\.|Math\.random|randomId|\bprocess\.\w|set(Timeout|Interval)|fetch\(|console\.|\b(await|async) /;
  expect(linesMatching(folder, impure)).toEqual([]);
});

test("a gateway on one machine loads only the state and the command of machines/, and none of its libraries", () => {
  const loaded = new Set<string>();
  const load = (path: string): void => {
    if (loaded.has(path)) return;
    loaded.add(path);
    const text = sources.find((source) => source.path === path)?.text ?? "";
    for (const { type, target } of importsOf(text.replaceAll("import(", "later(")))
      if (!type) load(target.startsWith(".") ? posix.join(posix.dirname(path), target) : target);
  };
  for (const { path } of sources) if (!/^(machines\/|cli\/machine\.ts)/.test(path)) load(path);
  expect(loaded).toContain("grammy");
  expect([...loaded].filter((path) => /^(machines\/|bullmq|ioredis)/.test(path)).sort()).toEqual(
    ["feature", "machine-command", "state"].map((name) => `machines/${name}.ts`),
  );
});

test("only a feature's own files change its slice of the record", () => {
  const owners = { forge: /^forge\//, tasks: /^tasks\//, machinesSlice: /^machines\//, "approvals\\.slice": /approve/ };
  for (const [slice, owner] of Object.entries(owners)) {
    const changes = linesMatching("", new RegExp(`\\b${slice}\\.in\\(`));
    expect(changes).not.toEqual([]);
    expect(changes.filter((line) => !owner.test(line.split(":")[0]))).toEqual([]);
  }
});

test("no time limit rests on AbortSignal.timeout, which can be collected before it fires: use abortsAfter", () => {
  expect(linesMatching("", /AbortSignal\s*\.timeout\b/)).toEqual([]);
});

test('no fetch has `redirect: "error"`, with which a stalled body can ignore its signal: use "manual"', () => {
  expect(linesMatching("", /redirect: "error"/)).toEqual([]);
});

test("no adapter knows a command's name", () => {
  const names = commands.map(({ name }) => name).join("|");
  const mention = new RegExp(`["'\`\\s]/(${names})(?![\\w/.-])|(command|commandName|\\.name) [!=]== "(${names})"`);
  expect(linesMatching("adapters/", mention)).toEqual([]);
});
