import { existsSync, readdirSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { MAX_PATCH_BYTES } from "../../src/workspace/checkpoints.ts";
import { setUp, temporaryFolder, write } from "./setup.ts";

async function project(files: Record<string, string | Buffer>, ...options: Parameters<typeof setUp>) {
  const context = await setUp(...options);
  const { checkpoints, folder } = context;
  const empty = await checkpoints.snapshot();
  write(folder, files);
  const tracked = async () => (await checkpoints.changes(empty, await checkpoints.snapshot())).map(({ path }) => path);
  const repository = () => {
    const all = join(context.workspaces.home("terminal:test"), "checkpoints");
    return join(all, readdirSync(all)[0]);
  };
  return { ...context, empty, tracked, repository, read: (name: string) => readFileSync(join(folder, name), "utf8") };
}

test("changes are listed, shown, undone and redone", async () => {
  const { checkpoints, run, folder, empty } = await project({ a: "1\n", b: "2\n" });
  const before = await checkpoints.snapshot();
  await run("echo é > a; rm b; mkdir -p c/d; printf '\\0' > c/d/e");
  const after = await checkpoints.snapshot();
  expect(await checkpoints.changes(before, after)).toEqual([
    { path: "a", kind: "modified", added: 1, removed: 1 },
    { path: "b", kind: "deleted", added: 0, removed: 1 },
    { path: "c/d/e", kind: "added", added: 0, removed: 0 },
  ]);
  expect(await checkpoints.patch(before, after)).toContain("-1\n+é\n");
  for (const [snapshot, names] of [
    [before, ["a", "b"]],
    [empty, []],
    [after, ["a", "c"]],
  ] as const) {
    await checkpoints.restore(snapshot);
    expect(readdirSync(folder)).toEqual(names);
    expect(await checkpoints.snapshot()).toBe(snapshot);
  }
});

test("bytes and odd names survive, and the user's repository is neither changed nor run", async () => {
  const files = {
    "-x": "a\r\nb\n",
    "new\nline": "$Id$",
    ":(glob)*": "",
    '汉 "\t': "é",
    ".gitattributes": "* text eol=crlf ident filter=x",
  };
  const { checkpoints, run, read, tracked, folder } = await project(files);
  await run("git init -q; git config filter.x.clean 'touch ran'; git config core.fsmonitor 'touch ran'");
  const listing = async () => (await run("find .git -type f -exec cksum {} +")).output;
  const untouched = await listing();
  expect(await tracked()).toEqual(Object.keys(files).sort());
  const before = await checkpoints.snapshot();
  await run("rm ./*");
  await checkpoints.restore(before);
  expect(Object.keys(files).map(read)).toEqual(Object.values(files));
  expect(await listing()).toBe(untouched);
  expect(existsSync(join(folder, "ran"))).toBe(false);
});

test("ignored files, settings and data stay out, and a tracked file stays in", async () => {
  const root = temporaryFolder();
  const options = { dataDir: join(root, "project/da[t]a"), settingsFile: join(root, "project/.env") };
  const files = {
    ".gitignore": "*.log\n!.env\n!da*",
    ".git/info/exclude": "mine",
    ".env": "",
    "a.log": "",
    mine: "",
    "node_modules/x": "",
    kept: "",
  };
  const { tracked, folder } = await project(files, options, root);
  expect(await tracked()).toEqual([".gitignore", "kept"]);
  write(folder, { ".gitignore": "*.log\nkept", kept: "changed" });
  expect(await tracked()).toEqual([".gitignore", "kept"]);
});

test("nested repositories are ordinary files", async () => {
  const { checkpoints, run, tracked, read, empty } = await project({
    "app/a": "1",
    "app/lib/b": "2",
    "app/.gitignore": "out",
    "app/out": "",
  });
  await run("git init -q bare; git init -q app/lib; cd app; git init -q; git add a; git commit -qm first");
  expect(await tracked()).toEqual(["app/.gitignore", "app/a", "app/lib/b"]);
  const before = await checkpoints.snapshot();
  await run("echo 3 > app/lib/b; touch bare/c");
  await checkpoints.restore(before);
  expect([read("app/lib/b"), await checkpoints.snapshot()]).toEqual(["2", before]);
  await checkpoints.restore(empty);
  expect((await run("ls -A app")).output).toBe(".git\nlib\nout\n");
});

test("restore keeps files that were ignored then, or are now", async () => {
  const { checkpoints, run, folder } = await project({ ".gitignore": "private", private: "mine" });
  const before = await checkpoints.snapshot();
  await run("echo built > .gitignore; touch built new");
  await checkpoints.restore(before);
  expect(readdirSync(folder)).toEqual([".gitignore", "built", "private"]);
});

test("files, folders, links and pipes may take each other's place", async () => {
  const { checkpoints, run, root, read } = await project({ file: "1", "folder/a": "2", "linked/a": "3", pipe: "4" });
  write(root, { "outside/a": "theirs" });
  const before = await checkpoints.snapshot();
  await run("rm -r *; mkdir -p file/venv; touch file/a file/venv/x folder; ln -s ../outside linked; mkfifo pipe");
  await expect(checkpoints.restore(before)).rejects.toThrow("holds ignored files");
  await run("rm -r file/venv");
  await checkpoints.restore(before);
  expect(["file", "folder/a", "linked/a", "pipe", "../outside/a"].map(read)).toEqual(["1", "2", "3", "4", "theirs"]);
});

test("they are off, with a reason, for a large folder or without git", async () => {
  const { checkpoints, folder, repository, root } = await project({ big: "", small: "1" });
  truncateSync(join(folder, "big"), 600 * 1024 * 1024);
  await expect(checkpoints.snapshot()).rejects.toThrow("over 500 MB");
  expect(readdirSync(join(repository(), "objects"))).toEqual([]);
  vi.stubEnv("PATH", root);
  await expect((await setUp()).checkpoints.snapshot()).rejects.toThrow("git is not installed");
});

test("calls may overlap, a stale lock heals, and a patch is bounded", async () => {
  const { checkpoints, folder, repository } = await project({ a: "" });
  const before = await checkpoints.snapshot();
  write(repository(), { "index.lock": "" });
  write(folder, { a: "line\n".repeat(400_000) });
  const ids = await Promise.all([checkpoints.snapshot(), checkpoints.snapshot(), checkpoints.snapshot()]);
  expect(new Set([before, ...ids]).size).toBe(2);
  expect((await checkpoints.patch(before, ids[0])).slice(MAX_PATCH_BYTES)).toBe("\n[… the rest is left out]\n");
  await expect(checkpoints.snapshot(AbortSignal.abort(new Error("stopped")))).rejects.toThrow("stopped");
});

test("prune deletes all but the kept snapshots and the latest", async () => {
  const { checkpoints, folder, repository, run, read, empty } = await project({});
  const ids = [];
  for (const a of ["1", "2", "3", "4"]) {
    write(folder, { a });
    ids.push(await checkpoints.snapshot());
  }
  await checkpoints.prune([empty, ids[0], "f".repeat(40)]);
  expect(Number((await run(`find '${repository()}/objects' -type f | wc -l`)).output)).toBe(4);
  await expect(checkpoints.restore(ids[1])).rejects.toThrow("no longer kept");
  await checkpoints.restore(ids[0]);
  expect(read("a")).toBe("1");
});

test("a private file stays private when restored", async () => {
  const { checkpoints, run, folder, read } = await project({ key: "1" });
  const before = await checkpoints.snapshot();
  await run("chmod 600 key; echo 2 > key");
  await checkpoints.restore(before);
  expect([read("key"), statSync(join(folder, "key")).mode & 0o777]).toEqual(["1", 0o600]);
});
