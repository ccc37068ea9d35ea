import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { apparmorFix } from "../../src/workspace/sandbox/bubblewrap.ts";
import { chooseSandbox } from "../../src/workspace/sandbox/choose.ts";
import { credentialPaths } from "../../src/workspace/sandbox/credentials.ts";
import { landlockOn } from "../../src/workspace/sandbox/landlock.ts";
import { probe } from "../../src/workspace/sandbox/probe.ts";
import type { Place, Sandbox } from "../../src/workspace/sandbox/sandbox.ts";
import { confine as seatbelt } from "../../src/workspace/sandbox/seatbelt.ts";
import { pathWithBubblewrap, setUp, temporaryFolder, UNCONFINED, works, write } from "./setup.ts";

const IS_LINUX = process.platform === "linux";
const BROKEN = "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1";
const hasLandlock = await works("landlock");
const choose = (settings = {}) => chooseSandbox({ ...UNCONFINED, mode: "auto", ...settings });

describe.runIf(IS_LINUX)("on Linux", () => {
  test.each([
    ["fails", BROKEN, "uid map"],
    ["runs nothing", "exit 0", "ran no command"],
    ["confines nothing", 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"', "could read a hidden file"],
  ])("a bubblewrap that %s is not used", async (_name, script, cause) => {
    vi.stubEnv("PATH", pathWithBubblewrap(script));
    await expect(choose({ mode: "bubblewrap" })).rejects.toThrow(cause);
    expect((await choose()).sandbox?.title).toBe(hasLandlock ? "Landlock" : "no sandbox");
  });

  test("with no back end, nothing runs in any way", async () => {
    vi.stubEnv("PATH", pathWithBubblewrap(BROKEN));
    const { run, start, attach, withCopy, folder } = await setUp({ sandbox: { mode: "auto", network: false } });
    const options = {
      signal: new AbortController().signal,
      timeoutMs: 9000,
      variables: {},
      writable: [],
      readable: [],
    };
    const command = `touch ${folder}/ran`;
    const onCopy = () => withCopy(options, (copy) => copy.run(command, options));
    for (const way of [() => run(command), () => start(command), () => attach(command, options), onCopy]) {
      await expect(way()).rejects.toThrow(/runs no command.*uid map.*cannot cut the network.*GOALPOST_SANDBOX=off/);
    }
    expect(existsSync(join(folder, "ran"))).toBe(false);
    await expect(choose({ mode: "seatbelt" })).rejects.toThrow("sandbox-exec is missing");
  });

  test("AppArmor's fix is named only where AppArmor restricts bubblewrap", () => {
    const folder = temporaryFolder();
    write(folder, { on: "1\n", off: "0\n" });
    const fixes = ["on", "off", "absent"].map((name) => apparmorFix(join(folder, name)));
    expect(fixes).toEqual([expect.stringContaining("apparmor_parser -r"), undefined, undefined]);
  });
});

describe.runIf(hasLandlock)("Landlock", () => {
  const real = async () => (await choose({ mode: "landlock" })).sandbox as Sandbox;

  test("fails the probe when it lets a command write outside, or use the network", async () => {
    const sandbox = await real();
    // This one hides the canary by removing it, and stops no write.
    const writesAnywhere = ({ home }: Place) => {
      rmSync(join(home, "canary"));
      return { prefix: [], variables: {} };
    };
    expect(await probe({ ...sandbox, confine: writesAnywhere }, true)).toContain("write outside");
    expect(await probe(sandbox, false)).toContain("use the network");
  });

  test("keeps hidden paths under /tmp, and this user's environment, out of reach", async () => {
    const root = temporaryFolder();
    write(root, { "data/goalpost.db": "needle", other: "needle" });
    const { run } = await setUp({ sandbox: { mode: "landlock" } }, root);
    const files = `../data/goalpost.db ../other /proc/${process.pid}/environ`;
    expect((await run(`cat ${files} 2>/dev/null; echo works > "$TMPDIR/a"; cat "$TMPDIR/a"`)).output).toBe("works\n");
  });

  test("on an older kernel, keeps the launcher's warning out of a command's output", async () => {
    const home = temporaryFolder();
    const place = { home, folder: home, rules: [], shared: [], hasNetwork: true };
    const launcher = (await real()).confine(place).prefix.find((word) => word.endsWith("/landlock-run"));
    writeFileSync(join(home, "old"), `#!/bin/sh\necho partial >&2; exec ${launcher} "$@"`, { mode: 0o755 });
    const old = landlockOn("6.1.0-18-amd64", join(home, "old"), true) as Sandbox;
    const words = [...old.confine(place).prefix, "sh", "-c", "echo mine > /dev/stderr"];
    execFileSync("sh", ["-c", '"$@" 2> said', "sh", ...words], { cwd: home });
    expect(readFileSync(join(home, "said"), "utf8")).toBe("mine\n");
    expect(old.gaps.join()).toMatch(/Before Linux 6\.2(?!.*5\.19)/);
    expect(await probe(old, true)).toBeUndefined();
  });
});

test("Seatbelt's profile puts deeper rules last, and holds no path", () => {
  const home = temporaryFolder();
  const folder = join(home, 'a") (allow default');
  write(folder, { "config/.env": "" });
  const rules = [
    { path: join(folder, "config/.env"), access: "hidden" },
    { path: folder, access: "write" },
  ] as const;
  const profileWith = (hasNetwork: boolean) => {
    const [, , profile, ...rest] = seatbelt({ home, folder, rules, shared: [], hasNetwork }).prefix;
    expect(profile).not.toContain(home);
    expect(profile.split("(").length).toBe(profile.split(")").length);
    const paths = new Map(rest.slice(0, -1).map((word) => word.slice(2).split("=") as [string, string]));
    return profile.replace(/\(param "(\w+)"\)/g, (_, name) => paths.get(name)?.replace(folder, "PROJECT") ?? "");
  };
  const wanted = [
    "(deny file-write*)",
    "(deny network*)",
    "(allow file-read* file-write* (subpath PROJECT))",
    "(deny file-read* file-write* (subpath PROJECT/config/.env))",
    "(deny file-write-unlink (literal PROJECT/config))",
  ];
  expect(
    profileWith(false)
      .split("\n")
      .filter((line) => wanted.includes(line)),
  ).toEqual(wanted);
  expect([true, false].map((hasNetwork) => profileWith(hasNetwork).includes("(allow network*)"))).toEqual([
    true,
    false,
  ]);
});

test.each([
  [".npmrc", "//registry.example.com/:_authToken=abc", true],
  [".npmrc", "registry=https://mirror.example.com/\n@shop:registry=https://example.com/@shop/", false],
  [".npmrc", "//registry.example.com/:_authToken=$" + "{NPM_TOKEN}", false],
  [".config/pip/pip.conf", "index-url = https://ada:abc@example.com/simple", true],
  [".config/pip/pip.conf", "index-url = https://example.com/simple", false],
  [".m2/settings.xml", "<server><password>abc</password></server>", true],
  [".m2/settings.xml", "<!-- <password>proxypass</password> --><mirror/>", false],
  [".bundle/config", 'BUNDLE_GEMS__EXAMPLE__COM: "ada:abc"', true],
  [".bundle/config", 'BUNDLE_BUILD__PG: "--with-pg-config=x"', false],
])("%s with %j is hidden: %s", (name, text, isHidden) => {
  const home = temporaryFolder();
  write(home, { [name]: text });
  vi.stubEnv("HOME", home);
  expect(credentialPaths().includes(join(home, name))).toBe(isHidden);
});
