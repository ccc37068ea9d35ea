import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import files from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { Journal, KEPT_SPANS } from "../../src/workspace/checkpoints/journal.ts";
import type { Repository } from "../../src/workspace/checkpoints/repository.ts";
import { SLOW } from "../support/slow.ts";
import { COMMIT, HISTORY, project, WRECKS } from "./project.ts";
import { temporaryFolder, write } from "./setup.ts";

const { rename } = files;

function renameWith(replacement: typeof rename) {
  files.rename = replacement;
  syncBuiltinESMExports();
}

/** Lets `allowed` files be put in place, and then does `instead` for the next `times`. */
function interfere(allowed: number, instead: () => Promise<void>, times = Infinity) {
  let calls = 0;
  const mend = () => renameWith(rename);
  renameWith((from, to) =>
    !/(journal|summary)\.json$/.test(`${to}`) && ++calls > allowed && calls <= allowed + times
      ? instead()
      : rename(from, to),
  );
  onTestFinished(mend);
  return mend;
}

const diskIsFull = () => Promise.reject(Object.assign(new Error("no space"), { code: "ENOSPC" }));

/** Runs an undo up to the moment of a kill, and resolves to whether it got that far. */
async function killedDuring(undo: () => Promise<unknown>, filesDone: number) {
  let mend = () => {};
  const killed = new Promise<boolean>((resolve) => {
    mend = interfere(filesDone, () => new Promise(() => resolve(true)));
  });
  return Promise.race([killed, undo().then(() => false)]).finally(mend);
}

/** A real file system of this kind as the project folder. Mounting takes root. */
function mounted(mount: string) {
  const root = temporaryFolder();
  mkdirSync(join(root, "project"));
  try {
    execFileSync("sh", ["-c", mount], { cwd: root, stdio: "ignore" });
  } catch {
    return undefined;
  }
  onTestFinished(() => void execFileSync("umount", ["--lazy", join(root, "project")]));
  return root;
}

test("an undo takes back the last turn, then itself, or all since a turn", async () => {
  const { agent, undo, names, read } = await project({ a: "0", b: "0" }, { before: COMMIT });
  await agent("echo 1 > a; rm b; mkdir -p c/d; touch c/d/e");
  await agent("echo 2 > a");
  await agent(":");
  expect(await undo()).toMatchObject({ outcome: "done", author: { turn: 2 } });
  expect(read("a")).toBe("1");
  expect(await undo()).toMatchObject({ author: { kind: "undo" } });
  expect(read("a")).toBe("2");
  await undo({ turn: 1 });
  expect([names(), read("a")]).toEqual([["a", "b"], "0"]);
  await undo();
  expect([names(), read("a")]).toEqual([["a", "c"], "2"]);
});

test("what the user adds, edits or deletes before, between and after the turns stays so", async () => {
  const { agent, undo, sh, read } = await project({ a: "0", notes: "0", old: "0" }, { before: COMMIT });
  sh("echo mine > a");
  await agent("echo 1 > a; mkdir new; touch new/b");
  sh("echo mine > notes; rm old");
  await agent("echo 2 > a");
  sh("echo mine > thesis.md; echo mine > new/c");
  expect(await undo({ turn: 1 })).toMatchObject({ outcome: "done", kept: [] });
  expect(["a", "notes", "thesis.md", "new/c", "old", "new/b"].map(read).join()).toBe("mine,mine,mine,mine,,");
});

test.each([
  ["after the turn", "echo 1 > a", "echo mine > a", ":"],
  ["between two turns", "echo 1 > a", "echo mine > a", "echo more >> a"],
  ["where the agent moved it aside and ignored it", "mv a a.old; echo a > .gitignore", "echo mine > a", ":"],
])("a file that the user changed too, %s, is asked about and saved", async (_, first, users, second) => {
  for (const contested of ["keep", "overwrite"] as const) {
    const { agent, undo, sh, read, checkpoints } = await project({ a: "0", b: "0" }, { before: COMMIT });
    await agent(`${first}; echo 1 > b`);
    sh(users);
    await agent(second);
    expect(await undo({ turn: 1 })).toMatchObject({ outcome: "contested", files: ["a"] });
    expect(read("b")).toBe("1");
    const undone = await undo({ turn: 1, contested });
    expect([read("a")?.split("\n")[0], read("b")]).toEqual([contested === "keep" ? "mine" : "0", "0"]);
    await checkpoints.start();
    if (contested === "overwrite") expect(readFileSync(join(Object(undone).saved, "a"), "utf8")).toContain("mine");
  }
});

test("after a kill in the middle of a command, nobody knows who changed what, so the user is asked", async () => {
  const { agent, begin, sh, restart, undo, read } = await project({ a: "0" });
  await agent("echo 1 > a");
  await begin();
  sh("touch half-done");
  await restart();
  sh("echo mine > thesis.md");
  expect(await undo({ turn: 1 })).toMatchObject({ outcome: "contested", files: ["half-done", "thesis.md"] });
  await undo({ turn: 1, contested: "keep" });
  expect(["a", "thesis.md"].map(read)).toEqual(["0", "mine"]);
});

test("modes come back with files and folders, and the user's own change of mode stays", async () => {
  const names = { key: "", group: "", tool: "", "vault/a": "", opened: "", shared: "" };
  const before = "chmod 640 group; chmod 750 tool; chmod 700 vault; chmod 600 opened";
  const { agent, undo, sh, mode } = await project(names, { before });
  sh("chmod 600 key");
  await agent("rm -r key group tool vault; chmod 666 opened; echo 1 > shared");
  sh("chmod 600 shared");
  expect(await undo()).toMatchObject({ outcome: "done" });
  expect(["key", "group", "tool", "vault", "opened", "shared"].map(mode).join()).toBe("600,640,750,700,600,600");
  await undo();
  expect(mode("opened")).toBe("666");
});

test("files, folders, links and pipes may take each other's place, and no link is followed", async () => {
  const { agent, undo, root, read, sh } = await project({ file: "1", "folder/a": "2", "linked/a": "3", pipe: "4" });
  write(root, { "outside/a": "theirs" });
  await agent("rm -r *; mkdir -p file/venv; touch file/a file/venv/x folder; ln -s ../outside linked; mkfifo pipe");
  await expect(undo()).rejects.toThrow(/No file was changed.*holds other files/);
  sh("rm file/venv/x");
  await undo();
  expect(["file", "folder/a", "linked/a", "pipe", "../outside/a"].map(read)).toEqual(["1", "2", "3", "4", "theirs"]);
});

test("a link that the user put where the agent deleted a folder is not written through", async () => {
  const { agent, undo, root, sh } = await project({ "folder/a": "1" });
  await agent("rm -r folder");
  sh("mkdir ../outside; ln -s ../outside folder");
  await expect(undo()).rejects.toThrow("folder was a folder and is now a file");
  expect(existsSync(join(root, "outside/a"))).toBe(false);
});

test("where names ignore case, renamed files come back", async ({ skip }) => {
  const root = mounted("truncate -s 16M disk && mkfs.exfat disk && mount -t exfat-fuse -o loop disk project");
  if (!root) return skip("needs root, exfatprogs and exfat-fuse");
  const { agent, undo, sh, changed } = await project({ "button.tsx": "1", "ui/a": "2", "ui/b": "3" }, { root });
  await agent("mv button.tsx x; mv x Button.tsx; mv ui/a ui/x; mv ui/x ui/A");
  expect(await changed()).toEqual(["added Button.tsx", "deleted button.tsx", "added ui/A", "deleted ui/a"]);
  await undo();
  expect(sh("grep -r . | sort")).toBe("button.tsx:1\nui/a:2\nui/b:3\n");
});

test("a folder that is not writable, or a disk that fills, changes nothing", async ({ skip }) => {
  const root = mounted("mount -t tmpfs -o size=1m none project");
  if (!root) return skip("needs root");
  const { agent, undo, sh, read, names } = await project(
    { a: "0", large: Buffer.alloc(600_000), "z/b": "0" },
    { root },
  );
  await agent("echo 1 | tee a z/b; rm large; touch new");
  sh("mount --bind -o ro z z");
  await expect(undo()).rejects.toThrow("No file was changed. The folder z is not writable");
  sh("umount z; head -c 600000 /dev/zero > mine");
  await expect(undo()).rejects.toThrow("every file is as it was before. The disk is full");
  expect([names(), read("a")]).toEqual([["a", "mine", "new", "z"], "1"]);
  sh("rm mine");
  expect(await undo()).toMatchObject({ author: { turn: 1 } });
  expect([names(), read("a")]).toEqual([["a", "large", "z"], "0"]);
});

test("when even the way back fails, the next undo restores it all", async () => {
  const { agent, undo, read } = await project({ a: "0", b: "0" });
  await agent("echo 1 | tee a b c");
  const mend = interfere(1, diskIsFull);
  await expect(undo()).rejects.toThrow("The next /undo puts every file back");
  mend();
  expect(await undo()).toEqual({ outcome: "rolled_back" });
  expect(["a", "b", "c"].map(read)).toEqual(["1", "1", "1"]);
});

test("an undo that a kill cut short is finished when it runs again, and can be taken back", async () => {
  const context = await project({ a: "0", b: "0" });
  await context.agent("echo 1 | tee a b c");
  expect(await killedDuring(() => context.undo({ id: "same" }), 1)).toBe(true);
  await context.restart();
  for (let runs = 0; runs < 2; runs++) {
    expect(await context.undo({ id: "same" })).toMatchObject({ outcome: "done", author: { turn: 1 } });
    expect([context.names(), context.read("b")]).toEqual([["a", "b"], "0"]);
  }
  await context.undo();
  expect(["a", "b", "c"].map(context.read)).toEqual(["1", "1", "1"]);
});

test("no file is changed unless the way back is on the disk first", async () => {
  const { agent, undo, read } = await project({ a: "0" });
  await agent("printf 1 > a");
  renameWith((from, to) => (`${to}`.endsWith("journal.json") ? diskIsFull() : rename(from, to)));
  await expect(undo({}).finally(() => renameWith(rename))).rejects.toThrow("No file was changed");
  expect(read("a")).toBe("1");
  expect(await undo({})).toMatchObject({ outcome: "done" });
  expect(read("a")).toBe("0");
});

test("the goal's start stays in reach when old turns are joined", async () => {
  const { agent, undo, read, checkpoints, repository } = await project({ a: "0" });
  const trees = [await agent("touch first"), await agent("echo 1 > a")];
  const journal = new Journal({ file: (name: string) => join(repository(), name) } as Repository, "");
  for (let turn = 3; turn <= KEPT_SPANS + 2; turn++) {
    journal.add({
      author: { id: `${turn}`, kind: "goal", turn },
      from: trees[turn % 2],
      to: trees[(turn + 1) % 2],
      modes: [],
    });
  }
  await journal.save();
  await checkpoints.prune([]);
  expect(await undo({ turn: 2 })).toEqual({ outcome: "no_checkpoint" });
  await undo({ turn: 1 });
  expect(["a", "first"].map(read)).toEqual(["0", undefined]);
});

test("no mix of edits, git commands, undos, new goals and kills loses what the user wrote", SLOW, async () => {
  const names = ["a", "b.log", ".env", "src/a", "src/deep/b", "dev.db", "data/x/y"];
  const path = fc.constantFrom(...names);
  const edit = fc.record({
    path,
    other: path,
    how: fc.constantFrom("write", "write", "append", "delete", "move", "ignore"),
  });
  const kinds = "agent agent regretted regretted user user user undo undo undo goal killed_turn killed_undo".split(" ");
  const step = fc.record({
    kind: fc.constantFrom(...kinds),
    edits: fc.array(edit, { minLength: 1, maxLength: 3 }),
    git: fc.constantFrom(...WRECKS, ":", ":", ":", "git commit -qm agent --allow-empty"),
    turn: fc.constantFrom(undefined, undefined, 1, 2),
    contested: fc.constantFrom(undefined, "keep" as const, "overwrite" as const),
  });
  const outcomes = new Set<string>();
  const property = fc.asyncProperty(fc.array(step, { minLength: 12, maxLength: 16 }), async (steps) => {
    const files = { a: "user-a\n", "src/a": "user-b\n", "dev.db": "user-c\n", "data/x/y": "user-d\n" };
    const context = await project({ ...files, ".gitignore": "*.log\n*.db\ndata/\n" }, { before: HISTORY });
    const { sh } = context;
    let written = 0;
    const script = (who: string, edits: (typeof steps)[0]["edits"]) =>
      edits
        .map(({ path, other, how }) => {
          const commands: Record<string, string> = {
            write: `echo ${who}-${++written} > ${path}`,
            append: `echo ${who}-${++written} >> ${path}`,
            delete: `rm -f ${path}`,
            move: `mv ${path} ${other} 2>/dev/null`,
            ignore: `echo ${path} >> .gitignore`,
          };
          return `mkdir -p src/deep data/x; ${commands[how]}; `;
        })
        .join("")
        .concat(":");
    const usersLines = (folders: string) =>
      sh(`grep -rh --exclude-dir=.git ^user- ${folders} 2>/dev/null || :`).split("\n");
    /** The paths that the agent has acted on in this goal. After a kill in a command, that could be any. */
    const touched = new Set<string>();
    let [isUnsure, turns] = [false, 0];
    /** The user's lines that an undo took out of the project. */
    const displaced = new Set<string>();
    /** The commits that the user had at the goal's start, or has made since. */
    const commits = () => sh("git rev-list --all 2>/dev/null; git log -g --format=%H stash 2>/dev/null; :").split("\n");
    let usersCommits = commits();
    for (const { kind, edits, git, turn, contested } of steps) {
      if (kind === "user") {
        sh(script("user", edits));
        usersCommits.push(sh("git commit -qm user --allow-empty >/dev/null 2>&1 && git rev-parse HEAD; :").trim());
      } else if (kind === "regretted") {
        // A turn that is undone at once leaves every file and commit that there was. A log keeps what it has gained.
        const state = () => names.filter((name) => name !== "b.log").map(context.read);
        const [files, history] = [state(), commits()];
        await context.agent(`${script("agent", edits)}; { ${git}; } >/dev/null 2>&1; :`);
        expect(await context.undo({ turn: ++turns })).toMatchObject({ outcome: "done", history: { notBack: [] } });
        expect([state(), commits()]).toEqual([files, expect.arrayContaining(history)]);
        for (const name of names) touched.add(name);
      } else if (kind === "agent" || kind === "killed_turn") {
        for (const { path, other } of edits) touched.add(path).add(other).add(".gitignore");
        turns++;
        await context.begin();
        sh(`${script("agent", edits)}; { ${git}; } >/dev/null 2>&1; :`);
        if (/reset|clean/.test(git)) for (const name of names) touched.add(name);
        isUnsure ||= kind === "killed_turn";
        await (kind === "agent" ? context.checkpoints.attribute(undefined, false) : context.restart());
      } else if (kind === "goal") {
        await context.checkpoints.start();
        touched.clear();
        usersCommits = commits();
        isUnsure = false;
      } else {
        const before = usersLines(".");
        const others = names.filter((name) => !touched.has(name));
        const untouched = others.map(context.read);
        const undo = async () => outcomes.add((await context.undo({ turn, contested })).outcome);
        if (kind === "undo") await undo();
        else if (await killedDuring(undo, 0)) {
          await context.restart();
          await undo();
        }
        if (!isUnsure) expect(others.map(context.read)).toEqual(untouched);
        const after = usersLines(".");
        for (const line of before) if (!after.includes(line)) displaced.add(line);
      }
      expect(usersLines("../data/chats/*/saved")).toEqual(expect.arrayContaining([...displaced]));
    }
    await context.undo({ contested: "keep", turn: 1 });
    expect(commits()).toEqual(expect.arrayContaining(usersCommits));
  });
  await fc.assert(property, { seed: 10, numRuns: 10 });
  expect([...outcomes]).toEqual(expect.arrayContaining(["done", "contested", "rolled_back"]));
});
