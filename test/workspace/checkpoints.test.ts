import { spawn } from "node:child_process";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Repository } from "../../src/workspace/checkpoints/repository.ts";
import { CheckpointsLost } from "../../src/workspace/checkpoints/types.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";
import { COMMIT, project } from "./project.ts";
import { setUp, temporaryFolder, write } from "./setup.ts";

test("changes are listed and shown", async () => {
  const { checkpoints, agent, baseline } = await project({ a: "1\n", b: "2\n" }, { before: COMMIT });
  const after = await agent("echo é > a; rm b; mkdir -p c/d; printf '\\0' > c/d/e");
  expect(await checkpoints.changes(baseline, after)).toEqual([
    { path: "a", kind: "modified", added: 1, removed: 1 },
    { path: "b", kind: "deleted", added: 0, removed: 1 },
    { path: "c/d/e", kind: "added", added: 0, removed: 0 },
  ]);
  expect(await checkpoints.patch(baseline, after)).toContain("-1\n+é\n");
  expect(`${await checkpoints.read(baseline, "b")}`).toBe("2\n");
});

test("a result's patch is fetched once, also after that of one file, and a long one still comes whole", async () => {
  const { checkpoints, agent, baseline } = await project({ a: "1\n", b: "1\n" });
  const after = await agent("echo 2 > a; echo 3 > b");
  await checkpoints.noteResult("goal", baseline, after);
  expect(await checkpoints.patch(baseline, after, ["a"])).not.toContain("+3");
  const git = vi.spyOn(Repository.prototype, "git");
  onTestFinished(() => git.mockRestore());
  expect(await checkpoints.patch(baseline, after)).toMatch(/\+2\n.*\+3\n/s);
  expect(git).not.toHaveBeenCalled();

  const long = await agent("seq 30000 > b");
  await checkpoints.noteResult("goal", baseline, long);
  expect(await checkpoints.patch(baseline, long)).toMatch(/\+30000\n$/);
});

test("bytes and odd names survive, and the user's repository is neither changed nor run", async () => {
  const files = {
    "-x": "a\r\nb",
    "new\nline": "$Id$",
    ":(glob)*": "",
    '汉 "\t': "é",
    ".gitattributes": "* text eol=crlf ident filter=x",
  };
  const before = `${COMMIT} 2>&1; git config filter.x.clean 'touch ran'; git config core.fsmonitor 'touch ran'`;
  const { agent, undo, sh, read, recorded, checkpoints } = await project(files, { before });
  const listing = () => sh("find .git -type f -exec cksum {} +");
  const untouched = listing();
  expect(await recorded()).toEqual(Object.keys(files).sort());
  await agent("rm ./*");
  await undo();
  await checkpoints.start();
  expect(Object.keys(files).map(read)).toEqual(Object.values(files));
  expect(listing()).toBe(untouched);
  expect(read("ran")).toBeUndefined();
});

test("ignored files, settings and data stay out, even where git tracks the settings", async () => {
  const root = temporaryFolder();
  const settings = { dataDir: join(root, "project/da[t]a"), settingsFile: join(root, "project/.env") };
  const files = { ".gitignore": "*.log\n!.env\n!da*", ".env": "", "a.log": "", "node_modules/x": "", kept: "" };
  const before = "git init -q; git add .env; echo mine > .git/info/exclude; touch mine";
  const { recorded } = await project(files, { root, settings, before });
  expect(await recorded()).toEqual([".gitignore", "kept"]);
});

test.each([
  ["a new ignore file that covers itself", "echo '*' > tests/.gitignore", ["added tests/.gitignore"]],
  ["a line in the top one", "echo 'tests/00*' >> .gitignore", ["modified .gitignore"]],
  ["the repository's own list", "echo 00.sh >> .git/info/exclude", []],
  ["the user's global list", "mkdir -p ~/.config/git; echo 00.sh > ~/.config/git/ignore", []],
  ["a repository of its own", "git init -q tests", []],
])("the agent cannot hide a file with %s", async (_, command, others) => {
  const { agent, changed } = await project({ ".gitignore": "*.log\n", "tests/a.sh": "" }, { before: COMMIT });
  await agent(`${command}; touch tests/00.sh tests/run.log`);
  expect(await changed()).toEqual([...others, "added tests/00.sh"]);
});

test("a file that was ignored at the start stays out when its rule goes, and one that git tracks stays in", async () => {
  const files = { ".gitignore": ".env\ndist/\n", ".env": "secret", "dist/kept.js": "1", "dist/built.js": "" };
  const { agent, changed, recorded } = await project(files, { before: `${COMMIT}; git add -f dist/kept.js` });
  expect(await recorded()).toEqual([".gitignore", "dist/kept.js"]);
  await agent("rm -r .gitignore dist");
  await agent("mkdir dist; echo 2 > dist/kept.js");
  expect(await changed()).toEqual(["deleted .gitignore", "modified dist/kept.js"]);
});

test("a new goal takes the rules as they are then", async () => {
  const { agent, checkpoints, recorded } = await project({ ".gitignore": "old\n", old: "", new: "" });
  await agent("echo new > .gitignore");
  await checkpoints.start();
  expect(await recorded()).toEqual([".gitignore", "old"]);
});

test("in a folder of a repository, and in a worktree of it, the rules above hold", async () => {
  const files = { ".gitignore": ".env\n*.db\n/packages/*/out\n", "packages/api/a.ts": "" };
  const litter = "cd packages/api; touch .env dev.db out mine global";
  const lists =
    "echo mine > .git/info/exclude; mkdir ~; echo global > ~/list; git config --global core.excludesFile '~/list'";
  const before = `${COMMIT}; ${lists}; rm -rf tree; git worktree add -q tree; (${litter}); cd tree; ${litter}`;
  for (const within of ["packages/api", "tree/packages/api"]) {
    expect(await (await project(files, { before, within })).recorded()).toEqual(["a.ts"]);
  }
});

test("a folder that the repository around it ignores is a project by itself", async () => {
  const { recorded } = await project({ ".gitignore": "*", "app/a": "" }, { before: "git init -q", within: "app" });
  expect(await recorded()).toEqual(["a"]);
});

test("whatever the ignore rules, checkpoints hold the files that git lists", SLOW, async () => {
  const paths = ["a", "b.log", "p/a", "p/q/a", "p/q/b.log", "p/q/r/a", "p/q/r/s t", "p/q/[x]/a", "p/q/[x]/#c"];
  const words = ["a", "*.log", "*", "**", "p", "q", "r", "[pq]", "s t", "?", "\\[x]", "\\#c"];
  const rule = fc
    .tuple(
      fc.constantFrom("", "", "!", "/", "!/"),
      fc.array(fc.constantFrom(...words), { minLength: 1, maxLength: 3 }),
      fc.constantFrom("", "", "/", " ", "\r"),
    )
    .map(([start, parts, end]) => `${start}${parts.join("/")}${end}\n`);
  const list = fc.array(rule, { maxLength: 3 }).map((rules) => rules.join(""));
  const property = fc.asyncProperty(list, list, list, list, async (...lists) => {
    const places = ["", "p/", "p/q/", "p/q/[x]/"].map((folder, index) => [`${folder}.gitignore`, lists[index]]);
    const files = Object.fromEntries([...paths.map((path) => [path, ""]), ...places]);
    const { recorded, sh } = await project(files, { before: "git init -q", within: "p/q" });
    fc.pre(sh("git check-ignore --no-index ../q || :") === "");
    const listed = sh("git ls-files -z --others --exclude-standard").split("\0").slice(0, -1);
    expect(await recorded()).toEqual(listed);
  });
  await fc.assert(property, { seed: 10, numRuns: 25 });
});

test("nested repositories are ordinary files, under their own rules", async () => {
  const files = { "app/a": "1", "app/lib/b": "2", "app/.gitignore": "out*", "app/out": "", "app/out2": "" };
  const before =
    "git init -q bare; cd app; git init -q . ; git add -f out2; git init -q lib; echo mine > .git/info/exclude; touch mine";
  const { agent, undo, recorded, read, checkpoints, baseline } = await project(files, { before });
  expect(await recorded()).toEqual(["app/.gitignore", "app/a", "app/lib/b", "app/out2"]);
  await agent("echo 3 > app/lib/b; touch bare/c");
  await undo();
  expect([read("app/lib/b"), await checkpoints.snapshot()]).toEqual(["2", baseline]);
});

test("an ignored file that the user writes during the goal is in no diff", async () => {
  const { agent, sh, checkpoints, baseline } = await project({ a: "" }, { before: COMMIT });
  await agent("echo .env > .gitignore; echo KEY=example > .env");
  expect(await checkpoints.patch(baseline, await checkpoints.snapshot())).toContain("KEY=example");
  sh("echo KEY=real > .env; echo theirs > a");
  const patch = await checkpoints.patch(baseline, await checkpoints.snapshot());
  expect([patch.includes("KEY=real"), patch.includes("+theirs")]).toEqual([false, true]);
});

test("a file that does not fit is left out by name, at the start or later, and its changes still show", async () => {
  const { checkpoints, agent, changed, baseline, undo, read } = await project(
    { small: "1" },
    { before: "truncate -s 600M big" },
  );
  expect(checkpoints.leftOut()).toEqual(["big"]);
  expect(await changed()).toEqual([]);
  const after = await agent("truncate -s 601M big; truncate -s 700M later; echo 2 > small");
  expect(await changed()).toEqual(["modified big", "added later", "modified small"]);
  expect(await checkpoints.patch(baseline, after)).toContain("+[contents not recorded]");
  expect(await undo()).toMatchObject({ outcome: "done", unrecorded: ["big", "later"] });
  expect(read("small")).toBe("1");
});

test("a file that is being written costs no other file its checkpoint", async () => {
  const root = temporaryFolder();
  write(root, { "project/video": Buffer.alloc(20_000_000) });
  const rewrite = `const file = fs.openSync("video", "r+"); fs.writeFileSync("../writing", "");
    for (let round = 0; ; round++) fs.writeSync(file, Buffer.alloc(20_000_000, round), 0, 20_000_000, 0);`;
  const writer = spawn(process.execPath, ["-e", rewrite], { cwd: join(root, "project") });
  onTestFinished(() => void writer.kill("SIGKILL"));
  await until(() => existsSync(join(root, "writing")), "the writer to start");
  const { agent, undo, read, recorded } = await project({ a: "1" }, { root });
  expect(await recorded()).toEqual(["a", "video"]);
  await agent("echo 2 > a");
  await undo({ contested: "keep" });
  expect(read("a")).toBe("1");
});

test("new build output that the project ignores counts as one entry, and its names can still be listed", async () => {
  const { agent, changed, checkpoints } = await project({ "tests/a": "" }, { before: COMMIT });
  const fill = (folder: string) => `mkdir -p ${folder}; touch ${folder}/{1..250}`;
  await agent(`printf 'target\ntests' > .gitignore; ${fill("target/debug")}; ${fill("tests")}`);
  const changes = await changed();
  expect(changes.slice(0, 3)).toEqual(["added .gitignore", "added target", "added tests/1"]);
  expect(changes).toHaveLength(252);
  await agent("touch target/debug/late");
  expect(await changed()).toEqual(changes);
  expect(await checkpoints.filesInLeftOutFolders()).toContain("target/debug/late");
});

test("they are off, with a reason, without git", async () => {
  vi.stubEnv("PATH", temporaryFolder());
  await expect((await setUp()).checkpoints.start()).rejects.toThrow("git is not installed");
});

test("calls may overlap, a stale lock heals, and a patch is bounded", async () => {
  const { checkpoints, folder, repository, baseline } = await project({ a: "" });
  write(repository(), { "index.lock": "" });
  write(folder, { a: "line\n".repeat(400_000) });
  const ids = await Promise.all([checkpoints.snapshot(), checkpoints.snapshot(), checkpoints.snapshot()]);
  expect(new Set([baseline, ...ids]).size).toBe(2);
  expect((await checkpoints.patch(baseline, ids[0])).slice(2 ** 20)).toBe("\n[… the rest is left out]\n");
  await expect(checkpoints.snapshot(AbortSignal.abort(new Error("stopped")))).rejects.toThrow("stopped");
});

test.each([
  ["index", "garbage"],
  ["index", ""],
  ["summary.json", "{"],
])("a damaged %s loses nothing", async (file, text) => {
  const { agent, changed, repository, undo, read } = await project({ a: "1", b: "2" }, { before: COMMIT });
  await agent("echo 3 > a");
  writeFileSync(join(repository(), file), text);
  expect(await changed()).toEqual(["modified a"]);
  await undo();
  expect(read("a")).toBe("1");
});

test.each([
  ["emptied objects", "chmod -R u+w objects; find objects -type f -exec truncate -s 0 {} +"],
  ["an emptied HEAD", ": > HEAD"],
])("checkpoints with %s are reported as lost, and start again", async (_, damage) => {
  const { agent, changed, repository, sh, checkpoints, recorded } = await project({ a: "1", b: "2" });
  await agent("echo 3 > a");
  sh(damage, repository());
  await expect(changed()).rejects.toThrow(CheckpointsLost);
  await checkpoints.start();
  expect(await recorded()).toEqual(["a", "b"]);
});

test("a goal's diff outlasts ten more goals and 30 days, and all else is pruned", async () => {
  const { checkpoints, agent, baseline, repository } = await project({ a: "0" });
  const passing = await agent("echo passing > a");
  const final = await agent("echo final > a");
  await checkpoints.noteResult("first", baseline, final);
  for (let goal = 1; goal <= 11; goal++) {
    await agent(`echo ${goal} > a`);
    const start = await checkpoints.start();
    expect(await checkpoints.patch(baseline, final)).toContain("+final");
    // The patch may be a remembered one, so the stored file is read too.
    expect(`${await checkpoints.read(final, "a")}`).toBe("final\n");
    await checkpoints.noteResult(`${goal}`, start, start);
  }
  await checkpoints.start();
  expect(`${await checkpoints.read(final, "a")}`).toBe("final\n");
  const later = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 31 * 86_400_000);
  await checkpoints
    .noteResult("11", checkpoints.resultOf("11").from, checkpoints.resultOf("11").to)
    .finally(() => later.mockRestore());
  await checkpoints.start();
  for (const gone of [passing, final]) await expect(checkpoints.files(gone)).rejects.toThrow(CheckpointsLost);
  expect(
    readdirSync(join(repository(), "objects"), { recursive: true }).filter((name) => name.length > 40),
  ).toHaveLength(22);
});
