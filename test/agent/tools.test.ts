import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SYSTEM_PROMPT } from "../../src/agent/system-prompt.ts";
import { workspaceTools } from "../../src/agent/tools/index.ts";
import { Refusal } from "../../src/util/errors.ts";
import { put, temporaryFolder } from "./folders.ts";
import { openContext } from "./setup.ts";

async function start() {
  const context = await openContext();
  const run = (name, input) => workspaceTools.find((tool) => tool.name === name).run(input, context);
  return { ...context, folder: context.workspace.folder, run };
}

test("the prompt and the definitions stay small", () => {
  expect(Buffer.byteLength(SYSTEM_PROMPT)).toBeLessThanOrEqual(700);
  expect(Buffer.byteLength(JSON.stringify(workspaceTools))).toBeLessThanOrEqual(2000);
  expect(JSON.stringify(workspaceTools)).not.toMatch(/\$schema|9007199/);
});

test("null counts as absent, and bad arguments are named", async () => {
  const { run } = await start();
  expect(await run("shell", { command: "printf hi", timeout_seconds: null })).toMatchObject({
    text: "hi",
    exitCode: 0,
  });
  await expect(run("shell", { cmd: "ls" })).rejects.toThrow(/command: .*expected string/);
  await expect(run("shell", "ls")).rejects.toThrow(/arguments: .*expected object/);
});

test("shell reports exit codes and timeouts as failures", async () => {
  const { run } = await start();
  expect(await run("shell", { command: "echo no; exit 3" })).toEqual({
    text: "no\n[Exit code 3.]",
    exitCode: 3,
    failed: true,
  });
  const slow = await run("shell", { command: "sleep 60", timeout_seconds: 0.05 });
  expect(slow).toMatchObject({ failed: true, exitCode: null, text: expect.stringContaining("Timed out") });
});

test("nothing changes without approval", async () => {
  const { run, approve, folder } = await start();
  approve.mockRejectedValue(new Refusal("Denied."));
  await expect(run("shell", { command: "touch a; git push" })).rejects.toThrow("Denied.");
  await expect(run("write_file", { path: "b", content: "" })).rejects.toThrow("Denied.");
  await expect(run("edit_file", { path: "c", old_text: "a", new_text: "" })).rejects.toThrow("Denied.");
  expect(approve.mock.calls).toEqual([
    ["touch a; git push", expect.any(String)],
    ["write b", undefined],
    ["write c", undefined],
  ]);
  expect(readdirSync(folder)).toEqual([]);
});

test("a background process is listed, read and killed", async () => {
  const { run } = await start();
  const pid = Number(/\d+/.exec((await run("shell", { command: "expr 40 + 2; sleep 60", background: true })).text));
  await expect
    .poll(async () => (await run("process", { action: "output", pid })).text, { timeout: 30_000 })
    .toContain("\n42");
  expect((await run("process", { action: "list" })).text).toContain(`pid ${pid}, running`);
  await expect(run("process", { action: "kill" })).rejects.toThrow("needs a pid");
  await run("process", { action: "kill", pid });
  expect((await run("process", { action: "list" })).text).not.toContain("running");
});

test("read_file pages, and is bounded for long lines and huge files", async () => {
  const { run, folder } = await start();
  put(folder, "short", "a\nb\nc\nd\n");
  expect((await run("read_file", { path: "short", offset: 2, limit: 2 })).text).toBe(
    "b\nc\n[Lines 2-3 of 4. Go on with offset 4.]",
  );
  await expect(run("read_file", { path: "short", offset: 5 })).rejects.toThrow("past the 4 lines");
  truncateSync(put(folder, "huge", `${"x".repeat(9999)}\n`.repeat(400)), 3 * 2 ** 30);
  const { text } = await run("read_file", { path: "huge" });
  expect(text.length).toBeLessThan(12_000);
  expect(text).toMatch(/line cut.*Go on with offset.*Only the first/s);
});

test("read_file knows images by content, and refuses what is not text", async () => {
  const { run, folder } = await start();
  const jpeg = Buffer.from("ffd8ffe00010", "hex");
  const photo = put(folder, "photo.png", jpeg);
  expect((await run("read_file", { path: photo })).images).toEqual([
    { mediaType: "image/jpeg", base64: jpeg.toString("base64") },
  ]);
  truncateSync(photo, 4_000_000);
  await expect(run("read_file", { path: photo })).rejects.toThrow("smaller copy");
  put(folder, "program", Buffer.from("7f454c460000", "hex"));
  await expect(run("read_file", { path: "program" })).rejects.toThrow("binary");
  await expect(run("read_file", { path: "." })).rejects.toThrow("a folder");
  await expect(run("read_file", { path: "absent" })).rejects.toThrow("does not exist");
});

test.each(["read_file", "write_file", "edit_file"])("%s refuses a pipe and a file outside", async (name) => {
  const { run, folder } = await start();
  const input = { content: "new", old_text: "old", new_text: "new" };
  execFileSync("mkfifo", [join(folder, "pipe")]);
  await expect(run(name, { ...input, path: "pipe" })).rejects.toThrow(Refusal);
  const outside = put(temporaryFolder(), "outside", "old");
  await expect(run(name, { ...input, path: outside })).rejects.toThrow(Refusal);
  expect(readFileSync(outside, "utf8")).toBe("old");
});

test("write_file makes folders, keeps the mode and leaves nothing else", async () => {
  const { run, folder } = await start();
  const script = join(folder, "a/b/run.sh");
  await run("write_file", { path: "a/b/run.sh", content: "one" });
  chmodSync(script, 0o755);
  await run("write_file", { path: "a/b/run.sh", content: "2" });
  expect([readFileSync(script, "utf8"), statSync(script).mode & 0o777]).toEqual(["2", 0o755]);
  expect(readdirSync(join(folder, "a/b"))).toEqual(["run.sh"]);
});

test("edit_file changes only the match, keeping the mark, line endings and stray bytes", async () => {
  const { run, folder } = await start();
  const bytes = (text) => Buffer.concat([Buffer.from(text), Buffer.from([0xe9])]);
  const path = put(folder, "file", bytes("\ufefffirst\r\ncafé\r\ntwo\r\nlast\n"));
  await run("edit_file", { path, old_text: "café\ntwo", new_text: "$& 中\nthree" });
  expect(readFileSync(path)).toEqual(bytes("\ufefffirst\r\n$& 中\r\nthree\r\nlast\n"));
  await expect(run("edit_file", { path, old_text: "absent", new_text: "" })).rejects.toThrow("not in the file");
  await expect(run("edit_file", { path, old_text: "st", new_text: "" })).rejects.toThrow("more than once");
});
