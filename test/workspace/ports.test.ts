import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { runGates } from "../../src/proof/gates.ts";
import { parseListings } from "../../src/workspace/network/sockets.ts";
import { Watcher } from "../../src/workspace/network/watcher.ts";
import { wayOut } from "../../src/workspace/network/way-out.ts";
import { WorkList } from "../../src/workspace/network/work.ts";
import type { Workspace } from "../../src/workspace/types.ts";
import { awaitFile } from "../support/loop.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";
import { freePort, isListening, serve, shop } from "./ports.ts";
import { setUp, startOtherProcess, temporaryFolder, write } from "./setup.ts";

const signal = new AbortController().signal;
const CHECK = "node check.js";
const SERVE = "node server.js";
const hasBubblewrap = spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]).status === 0;

async function gate(workspace: Workspace, command = CHECK, stop = signal, timeoutMs = 30_000) {
  return (await runGates(workspace, [{ command, timeoutMs }], stop))[0];
}

async function chats(
  mode: "off" | "bubblewrap",
  { isEphemeral = false, host = "127.0.0.1", root = temporaryFolder() } = {},
) {
  const { workspaces, dataDir } = await setUp({ sandbox: { mode } }, root);
  const port = await freePort(isEphemeral);
  const notices: string[] = [];
  workspaces.notices.on("notice", (chat, text) => notices.push(`${chat}: ${text}`));
  const open = async (name: string, files: Record<string, string>) => {
    const workspace = await workspaces.open(name, join(root, name));
    onTestFinished(() => workspace.processes.killAll());
    write(workspace.folder, files);
    return workspace;
  };
  const [sound, broken] = [
    await open("sound", shop(port, "right", host)),
    await open("broken", shop(port, "wrong", host)),
  ];
  const listening = () => until(() => isListening(port), "the server");
  const leaveServer = (workspace: Workspace) => workspace.start(SERVE).then(listening);
  const isWaiting = () => existsSync(join(dataDir, "ports")) && readdirSync(join(dataDir, "ports")).length > 0;
  return { sound, broken, open, port, notices, listening, leaveServer, isWaiting, root };
}

/** Lets `stepMs` pass whenever the time is read, so that a wait for a port is soon over. */
function hurry(stepMs = 5000) {
  let now = Date.now();
  const spy = vi.spyOn(Date, "now").mockImplementation(() => (now += stepMs));
  onTestFinished(() => spy.mockRestore());
}

const runsIn = ({ folder }: Workspace) => readFileSync(join(folder, "runs"), "utf8").length;

for (const mode of ["off", "bubblewrap"] as const) {
  describe.runIf(process.platform === "linux" && (mode === "off" || hasBubblewrap))(`with the sandbox ${mode}`, () => {
    test("a server that another chat left does not prove a broken project", async () => {
      const { sound, broken, leaveServer, notices, port } = await chats(mode);
      await leaveServer(sound);
      hurry();
      expect(await gate(broken)).toMatchObject({ exitCode: 1, tests: { ran: 1, failed: 1 } });
      const ended = `sound: I ended \`${SERVE}\`: it held port ${port}, which a gate in another chat needed. Start it again if you still need it.`;
      expect([notices, sound.processes.running().length]).toEqual(mode === "off" ? [[ended], 0] : [[], 1]);
    });

    test.for([
      ["::", true],
      ["0.0.0.0", false],
    ] as const)("nor does one on %s fail a sound project", SLOW, async ([host, isEphemeral]) => {
      const { sound, broken, leaveServer } = await chats(mode, { host, isEphemeral });
      await leaveServer(broken);
      hurry();
      expect((await gate(sound, isEphemeral ? CHECK : `node -e 'require("./server.js").unref()'`)).exitCode).toBe(0);
    });

    test("a connection that ends in a reset counts too", SLOW, async () => {
      const { sound, broken, leaveServer, port } = await chats(mode);
      write(sound.folder, {
        "server.js": `require("net").createServer((socket) => socket.on("error", () => {})).listen(${port})`,
      });
      await leaveServer(sound);
      hurry();
      const reset = `node -e 'const socket = require("net").connect(${port}, "127.0.0.1", () => socket.resetAndDestroy())'`;
      expect((await gate(broken, reset)).output).toContain("ECONNREFUSED");
    });

    test("gates that run at once each meet their own server", SLOW, async () => {
      const { open, port, notices } = await chats(mode);
      const totals = ["right", "wrong", "right", "wrong"];
      const all = await Promise.all(totals.map((total, index) => open(`task${index}`, shop(port, total))));
      for (const command of [
        `${SERVE} 2>/dev/null & until node ask.js >seen 2>&1 || grep -q TAP seen; do :; done; node ask.js`,
        CHECK,
      ]) {
        const results = await Promise.all(all.map((workspace) => gate(workspace, command)));
        expect(results.map(({ tests }) => tests?.failed)).toEqual([0, 1, 0, 1]);
      }
      expect(notices).toEqual([]);
    });

    test("an installed agent keeps running when its server is in the way", SLOW, async () => {
      const { sound, broken, listening } = await chats(mode);
      const agent = await sound.attach(`env -i $(command -v node) server.js & cat`, {
        signal,
        variables: {},
        readable: [],
        writable: [],
      });
      onTestFinished(agent.end);
      await listening();
      hurry(20_000);
      expect((await gate(broken)).tests?.failed).toBe(1);
      agent.input.write("alive");
      expect(String(await until(() => agent.output.read()))).toBe("alive");
    });

    test("the server of another Goalpost process proves nothing either", SLOW, async () => {
      const { broken, listening, port, root } = await chats(mode);
      write(join(root, "project"), shop(port, "right"));
      const other = await startOtherProcess(root, `exec ${SERVE}`, mode);
      await listening();
      hurry();
      expect((await gate(broken)).tests?.failed).toBe(1);
      if (mode === "bubblewrap") expect(() => process.kill(other.pid, 0)).not.toThrow();
    });

    test("an unrelated gate runs once beside a busy server, whether it passes or fails", SLOW, async () => {
      const { sound, open, leaveServer, notices } = await chats(mode);
      await leaveServer(sound);
      await sound.start("while node ask.js; do echo >> asked; done");
      const other = await open("other", shop(await freePort(), "right"));
      const awaitTraffic = `printf x >> runs; ${CHECK}; ${awaitFile("go")}; rm go`;
      const asked = () =>
        existsSync(join(sound.folder, "asked")) ? readFileSync(join(sound.folder, "asked")).length : 0;
      for (const exitCode of [0, 1]) {
        const [before, running] = [asked(), gate(other, `${awaitTraffic}; exit ${exitCode}`)];
        await until(() => asked() > before + 1);
        write(other.folder, { go: "" });
        expect((await running).exitCode).toBe(exitCode);
      }
      expect([runsIn(other), notices]).toEqual([2, []]);
    });

    test("a gate may rely on its own chat's server, but a copy is not judged by that server", SLOW, async () => {
      const { sound, leaveServer, port } = await chats(mode);
      await leaveServer(sound);
      expect((await gate(sound, "node ask.js")).exitCode).toBe(0);
      const fill = async (folder: string) => write(folder, { "total.txt": "wrong" });
      const onBase = (command: string) => sound.withCopy({ signal, fill }, (copy) => gate(copy, command));
      await expect(onBase("node ask.js")).rejects.toThrow(`port ${port}, where this chat's own server`);
      if (mode === "off") await expect(onBase(CHECK)).rejects.toThrow(`port ${port}`);
      else expect((await onBase(CHECK)).tests?.failed).toBe(1);
      expect(sound.processes.running()).toHaveLength(1);
    });
  });
}

describe.runIf(process.platform === "linux")("without a network of its own", () => {
  async function behindCommand() {
    const context = await chats("off");
    const command = context.sound.run(`${SERVE} & ${awaitFile("done")}`, { timeoutMs: 60_000, signal });
    const finish = () => {
      write(context.sound.folder, { done: "" });
      return command;
    };
    onTestFinished(async () => void (await finish()));
    await context.listening();
    return { ...context, finish };
  }

  test("a gate waits for another chat's command, and a stop ends the wait", async () => {
    const { broken, isWaiting, finish } = await behindCommand();
    const stop = new AbortController();
    const stopped = gate(broken, CHECK, stop.signal);
    await until(isWaiting);
    stop.abort(new Error("stopped"));
    await expect(stopped).rejects.toThrow("stopped");
    expect(isWaiting()).toBe(false);

    const waiting = gate(broken);
    await until(isWaiting);
    expect((await finish()).exitCode).toBe(0);
    expect((await waiting).tests).toMatchObject({ ran: 1, failed: 1 });
  });

  test("a gate that never gets the port fails, and names it", SLOW, async () => {
    const { broken, port } = await behindCommand();
    hurry(120_000);
    const { exitCode, output, tests } = await gate(broken);
    expect([exitCode, tests]).toEqual([1, undefined]);
    expect(output).toContain(`another chat's work used port ${port} for 30 minutes`);
  });

  test("a failure that shows no sign of the port ends nobody's server", async () => {
    const { sound, broken, leaveServer, port } = await chats("off");
    await leaveServer(sound);
    hurry();
    expect((await gate(broken, "printf x >> runs; false")).output).toContain(`Other work held port ${port}`);
    expect([runsIn(broken), sound.processes.running().length]).toEqual([1, 1]);
  });
});

describe.runIf(hasBubblewrap)("in a network of its own", () => {
  const outside = Object.values(networkInterfaces())
    .flat()
    .find((each) => each?.family === "IPv4" && !each.internal)?.address;

  test(
    "a gate reaches the host's database and its chat's server, but not the other's through the proxy",
    SLOW,
    async () => {
      const database = await serve((_, response) => response.end("rows "), "::1");
      const { sound, broken, leaveServer, port } = await chats("bubblewrap");
      write(sound.folder, {
        "server.js": `require("http").createServer((_, response) => response.end("right")).listen(${port})`,
      });
      await leaveServer(sound);
      const ownPort = await freePort();
      await broken.start(
        `node -e 'require("http").createServer((_, response) => response.end("own ")).listen(${ownPort})'`,
      );
      await until(() => isListening(ownPort));
      const viaProxy = `curl -s --noproxy ''`;
      const { output } = await gate(
        broken,
        `curl -s localhost:${port}; curl -s [::1]:${database.port} localhost:${ownPort}; ${viaProxy} [::1]:${database.port}; ${viaProxy} -p [::1]:${database.port}; ${viaProxy} localhost:${port}`,
      );
      expect(output).toBe(`rows own rows rows Port ${port} of this host is not open to the gate.`);
    },
  );

  test("a gate that computes its port, and complains without naming it, meets its own server", SLOW, async () => {
    const { sound, open, leaveServer, port } = await chats("bubblewrap");
    await leaveServer(sound);
    const files = Object.entries(shop(port, "wrong")).map(([name, text]) => [
      name,
      text.replace(`${port}`, `${port - 1} + 1`),
    ]);
    const computing = await open("computing", Object.fromEntries(files));
    const complain = `node -e 'require("./server.js").unref().on("error", () => console.log("Address already in use"))'`;
    expect((await gate(computing, `${complain}; ${CHECK}`)).tests?.failed).toBe(1);
  });

  test("the user's proxy is the way out", SLOW, async () => {
    const proxy = await serve(({ url }, response) => response.end(`got ${url}`));
    vi.stubEnv("http_proxy", `http://127.0.0.1:${proxy.port}`);
    const { sound, broken, leaveServer } = await chats("bubblewrap");
    await leaveServer(sound);
    const { output } = await gate(broken, `${CHECK}; curl -s http://packages.test/a`);
    expect([output, sound.processes.running().length]).toEqual([
      expect.stringMatching(/not ok.*\n1..1\ngot http:..packages.test.a$/),
      1,
    ]);
  });

  test.runIf(outside)("a gate that needs the direct network takes its turn on the host's", SLOW, async () => {
    const remote = await serve((_, response) => response.end("remote"), outside);
    const { sound, broken, leaveServer } = await chats("bubblewrap");
    await leaveServer(broken);
    hurry();
    expect((await gate(sound, `curl -s --noproxy '*' ${outside}:${remote.port} && ${CHECK}`)).exitCode).toBe(0);
  });
});

test("a SOCKS proxy keeps its scheme and user, and takes no port that is in use", () => {
  const { proxies, variables } = wayOut({ ALL_PROXY: "socks5h://ada@proxy.test", NO_PROXY: ".corp" }, [61_381]);
  expect(proxies).toEqual([{ port: 61_382, to: { host: "proxy.test", port: 1080 } }]);
  expect(variables).toMatchObject({
    ALL_PROXY: "socks5h://ada@127.0.0.1:61382",
    no_proxy: expect.stringMatching(/^.corp,localhost/),
  });
});

test("the listings of macOS give listeners and local connections", () => {
  const netstat = `Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp6       0      0  ::1.3000               *.*                    LISTEN
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN
tcp6       0      0  ::1.51234              ::1.3000               TIME_WAIT
tcp4       0      0  192.0.2.7.51235        192.0.2.9.443          ESTABLISHED`;
  const { listeners, connections } = parseListings("p412\nf23\nn[::1]:3000\n", netstat);
  expect(listeners.map(({ id, port }) => [Number.parseInt(id, 10), port])).toEqual([
    [412, 3000],
    [0, 5432],
  ]);
  expect([...connections.keys()]).toEqual(["3000 51234"]);
});

test("work that starts during a slow look at the sockets is still seen", async () => {
  const folder = temporaryFolder();
  const watcher = new Watcher(new WorkList(folder));
  const look = vi.spyOn(watcher, "look").mockReturnValue(new Promise(() => {}));
  let seen = 0;
  const noteWork = (works: readonly unknown[]) => {
    seen = works.length;
    return true;
  };
  onTestFinished(watcher.follow({ noteWork, noteLook() {} }));
  await until(() => look.mock.calls.length);
  write(folder, { "late.json": JSON.stringify({ chat: "other", owner: process.pid }) });
  expect(await until(() => seen)).toBe(1);
});
