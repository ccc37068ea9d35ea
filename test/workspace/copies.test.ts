import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { NoCopy } from "../../src/workspace/types.ts";
import { COMMIT } from "./project.ts";
import { BACK_ENDS, setUp, works, write } from "./setup.ts";

const signal = new AbortController().signal;
const limits = { timeoutMs: 30_000, signal };
const FILES = { "src/a.js": "a\n", "-rf": "odd\n", "node_modules/x/index.js": "x\n", "naïve name.txt": "n\n" };

for (const mode of ["off", ...BACK_ENDS] as const) {
  describe.runIf(await works(mode))(`with the sandbox ${mode}`, () => {
    async function project() {
      const context = await setUp({ sandbox: { mode } });
      write(context.folder, FILES);
      return { ...context, leftovers: () => readdirSync(join(context.dataDir, "copies")) };
    }

    test("a copy has every file, and what happens there stays there", async () => {
      const { workspace, folder, leftovers, run } = await project();
      await run("mkdir empty; printf 'echo ran' > go.sh; chmod +x go.sh; ln -s src/a.js link");
      const listing = "find . -printf '%p %y %m %l\\n' | grep -v '^. ' | sort; cat src/a.js; pwd";
      const before = (await run(listing)).output;
      await workspace.withCopy({ signal }, async (copy) => {
        expect((await copy.run(listing, limits)).output).toBe(before);
        await copy.run(`echo b > ${folder}/src/a.js; rm -r node_modules; touch new; chmod 0 empty`, limits);
        expect(readFileSync(await copy.resolve("src/a.js", "read"), "utf8")).toBe("b\n");
        await expect(copy.start("sleep 9")).rejects.toThrow("background");
      });
      expect((await run(listing)).output).toBe(before);
      expect(leftovers()).toEqual([]);
    });

    test("files can be left out or replaced, and no link is followed to do so", async () => {
      const { workspace, folder } = await project();
      symlinkSync(join(folder, "src/a.js"), join(folder, "check.js"));
      const fill = async (staging: string) => write(staging, { "check.js": "old\n", "gone/b.js": "b\n" });
      const { output } = await workspace.withCopy({ signal, without: ["node_modules", "-rf"], fill }, (copy) =>
        copy.run("LC_ALL=C ls -1; cat check.js gone/b.js src/a.js", limits),
      );
      expect(output.trim().split("\n")).toEqual(["check.js", "gone", "naïve name.txt", "src", "old", "b", "a"]);
      expect(readFileSync(join(folder, "src/a.js"), "utf8")).toBe("a\n");
      expect(existsSync(join(folder, "-rf"))).toBe(true);
    });

    test("a stop while it is made leaves nothing", async () => {
      const { workspace, leftovers } = await project();
      const stop = new AbortController();
      const fill = async () => stop.abort(new Error("stopped"));
      await expect(workspace.copy({ signal: stop.signal, fill })).rejects.toThrow("stopped");
      expect(leftovers()).toEqual([]);
    });
  });
}

test("a folder that is too large is refused before a byte is copied, unless the bulk is left out", async () => {
  const { workspace, folder } = await setUp();
  mkdirSync(join(folder, "data"));
  write(folder, { "data/sparse.bin": "", "a.txt": "a" });
  truncateSync(join(folder, "data/sparse.bin"), 3 * 2 ** 30);
  await expect(workspace.copy({ signal })).rejects.toEqual(
    new NoCopy("the folder holds over 2 GB, which is too much to copy"),
  );
  const listed = await workspace.withCopy({ signal, without: ["data"] }, (copy) => copy.run("ls", limits));
  expect(listed.output.trim()).toBe("a.txt");
});

test("without a sandbox, a copy shares neither a worktree's repository nor the folders around a package", async () => {
  const { root, run, workspaces } = await setUp();
  write(join(root, "project"), { "api/a.js": "a\n", "node_modules/x.js": "x\n" });
  await run(`${COMMIT} && git worktree add -q ../side`);
  const meddle = "git checkout -qb probe; cat ../node_modules/x.js; rm -f ../node_modules/*";
  for (const top of ["project", "side"]) {
    const workspace = await workspaces.open("terminal:test", join(root, top, "api"));
    expect((await workspace.withCopy({ signal }, (copy) => copy.run(meddle, limits))).output).toMatch(/^x$/m);
  }
  expect((await run("git branch --list probe; cat node_modules/x.js ../side/node_modules/x.js")).output).toBe("x\nx\n");
});
