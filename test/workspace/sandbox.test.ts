import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { membersOf } from "../../src/workspace/process/identity.ts";
import { until } from "../support/until.ts";
import { setUp, startOtherProcess, temporaryFolder, works, write } from "./setup.ts";

const sandbox = { mode: "bubblewrap" } as const;

describe.runIf(await works("bubblewrap"))("in bubblewrap", () => {
  test("temporary folders are not private once a writable path lies in them", async () => {
    const sharing = async (path: string) =>
      (await setUp({ sandbox: { ...sandbox, writablePaths: [path] } })).temporaryFolders;
    expect(await sharing("/srv/shared")).toContain("/tmp");
    expect(await sharing("/tmp/shared")).toEqual([]);
  });

  test("file tools reach the commands' own /tmp, and no further", async () => {
    const { run, resolve, dataDir } = await setUp({ sandbox });
    await run("echo mine > /tmp/note; ln -s /etc/hostname /tmp/link");
    expect(readFileSync(await resolve("/tmp/note", "write"), "utf8")).toBe("mine\n");
    for (const path of ["/tmp/link", join(dataDir, "goalpost.db")])
      await expect(resolve(path, "read")).rejects.toThrow("outside");
    expect((await run("env")).output).not.toContain("store_dir");
  });

  test("secrets are out of sight, even inside the folder", async () => {
    const root = temporaryFolder();
    const folder = join(root, "project");
    const secrets = ["config/.env", "data/mcp.json", "data/chats/other/file", "home/.ssh/id", "home/.netrc", "extra/x"];
    write(folder, Object.fromEntries(secrets.map((name) => [name, "needle"])));
    write(folder, { "data/skills/SKILL.md": "needle", "home/.aws/config": "needle", "home/.npmrc": "_auth=needle" });
    vi.stubEnv("HOME", join(folder, "home"));
    const { run } = await setUp(
      {
        sandbox: { ...sandbox, readablePaths: [join(folder, "home/.aws")] },
        dataDir: join(folder, "data"),
        settingsFile: join(folder, "config/.env"),
        hiddenPaths: [join(folder, "extra")],
      },
      root,
    );
    await run("mv config moved; mv home away; rm -rf data/skills extra; echo x > config/.env");
    expect((await run("grep -rl needle config data extra home moved 2>/dev/null | sort")).output).toContain(
      "data/skills/SKILL.md\n",
    );
    expect((await run("grep -rl needle . | grep -v -e SKILL.md -e .aws/config")).output).toBe("");
    for (const name of secrets) expect(readFileSync(join(folder, name), "utf8")).toBe("needle");
    expect((await run("cat home/.aws/config")).output).toBe("needle");
    expect((await run(`test -e /proc/${process.pid} || grep CapEff /proc/self/status`)).output).toMatch(
      /^CapEff:\s0+\n$/,
    );
  });

  test("only the chat's own and shared folders can be written", async () => {
    const root = temporaryFolder();
    write(root, { "shared/a": "", "readable/a": "", "outside/a": "" });
    const paths = { writablePaths: [join(root, "shared")], readablePaths: [join(root, "readable")] };
    const { run } = await setUp({ sandbox: { ...sandbox, ...paths } }, root);
    const own = 'b ../shared/b "$GOALPOST_SCRATCHPAD/b" "$XDG_CACHE_HOME/b" "$TMPDIR/goalpost-own"';
    expect(await run(`touch ${own}`)).toMatchObject({ exitCode: 0 });
    expect(await run(`ls ${own}`)).toMatchObject({ exitCode: 0 });
    await run("touch ../outside/b ../readable/b");
    expect(["shared", "readable", "outside"].map((name) => readdirSync(join(root, name)).length)).toEqual([2, 1, 1]);
    expect(existsSync(join(tmpdir(), "goalpost-own"))).toBe(false);
    expect((await run('rmdir "$GOALPOST_SCRATCHPAD/output"')).exitCode).toBe(1);
  });

  test("cargo gets a cache of its own, and keeps the user's settings", async () => {
    const root = temporaryFolder();
    write(root, { "cargo/config.toml": "# a mirror\n" });
    vi.stubEnv("CARGO_HOME", join(root, "cargo"));
    const { run } = await setUp({ sandbox: { ...sandbox, readablePaths: [join(root, "cargo")] } }, root);
    expect((await run('mkdir "$CARGO_HOME/registry" && cat "$CARGO_HOME/config.toml"')).output).toBe("# a mirror\n");
    expect(readdirSync(join(root, "cargo"))).toEqual(["config.toml"]);
  });

  test("a program is found through a version manager's temporary link", async () => {
    const root = temporaryFolder();
    write(root, { "versions/1/bin/tool": "#!/bin/sh\necho found" });
    chmodSync(join(root, "versions/1/bin/tool"), 0o755);
    symlinkSync(join(root, "versions/1"), join(root, "current"));
    vi.stubEnv("PATH", `${root}/current/bin:${process.env.PATH}`);
    const { run } = await setUp({ sandbox: { ...sandbox, readablePaths: [join(root, "versions")] } }, root);
    expect((await run("tool")).output).toBe("found\n");
  });

  test("a command that is ended may clean up first", async () => {
    const { start, processes } = await setUp({ sandbox });
    const pid = await start("trap 'echo bye; exit' TERM; sleep 60 & echo up; wait");
    await until(() => processes.output(pid));
    await processes.kill(pid);
    expect(await processes.output(pid)).toContain("bye");
    expect(membersOf({ leader: pid })).toEqual([]);
  });

  test("commands die with Goalpost", async () => {
    const root = temporaryFolder();
    const { pid, crash } = await startOtherProcess(root, "touch up; sleep 60", "bubblewrap");
    await until(() => existsSync(join(root, "project/up")));
    expect(membersOf({ leader: pid })).not.toEqual([]);
    await crash();
    await until(() => membersOf({ leader: pid }).length === 0);
  });
});
