import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { parseJson } from "../../util/text.ts";
import { ensureRealFolder, findProgram } from "../paths.ts";
import { quoted } from "../process/quoting.ts";
import { run, type Shell } from "../process/shell.ts";
import type { CommandResult, RunOptions } from "../types.ts";
import { inside, type Plan, type Report } from "./inside.ts";
import { isLoopback, type Listener } from "./sockets.ts";
import { isOther } from "./watch.ts";
import { watcherOf } from "./watcher.ts";
import { createProxy, splice, wayOut } from "./way-out.ts";

const MAX_SERVICES = 200;
const MAX_CONNECTIONS = 1000;
/** The loopback address that reaches a listener on every address. */
const WILDCARDS: Record<string, string> = { "0.0.0.0": "127.0.0.1", "::": "::1" };

interface Forward extends Omit<Listener, "id"> {
  server: Server;
}

/**
 * Runs a gate with a private loopback, on which it finds the host's services, its own chat's servers and a proxy.
 * Undefined if the gate may have failed for want of the host's network. `ports` are those that the gate may need.
 */
export async function runInOwnNetwork(
  shell: Shell,
  command: string,
  options: RunOptions,
  ports: number[],
): Promise<{ result: CommandResult; hasServed: boolean } | undefined> {
  const services = (await watcherOf(shell).look(options.signal)).servers.filter(
    ({ address, holder }) => (isLoopback(address) || address in WILDCARDS) && !(holder && isOther(shell, holder.work)),
  );
  const taken = [...ports, ...services.map(({ port }) => port)];
  const { proxies, variables } = wayOut({ ...shell.environment, ...options.variables }, taken);
  let wasRefused = false;
  const isService = (port: number): boolean => {
    const isAllowed = services.some((service) => service.port === port) && !ports.includes(port);
    wasRefused ||= !isAllowed;
    return isAllowed;
  };
  const forwards: Forward[] = [
    ...proxies.map(({ port, to }) => ({
      address: "127.0.0.1",
      port,
      server: to ? relayTo(to.host, to.port) : createProxy(isService),
    })),
    ...services
      .toSorted((a, b) => a.port - b.port)
      .slice(0, MAX_SERVICES)
      .map(({ address, port }) => ({ address, port, server: relayTo(WILDCARDS[address] ?? address, port) })),
  ];
  let reports = "";
  let reported: Promise<unknown> | undefined;
  const reporter = createServer((socket) => {
    socket.setEncoding("utf8").on("data", (text) => {
      reports = (reports + text).slice(-1000);
    });
    reported = once(socket, "close", { signal: options.signal }).catch(() => {});
  });

  // Commands can read the output folder but not write there.
  ensureRealFolder(shell.outputFolder);
  const folder = mkdtempSync(join(shell.outputFolder, "network-"));
  const descriptor = openSync(folder, "r");
  const servers = new Map([
    ["report", reporter],
    ...forwards.map(({ server }, index) => [`${index}`, server] as const),
  ]);
  const open = new Set<Socket>();
  try {
    for (const [name, server] of servers) {
      server.maxConnections = MAX_CONNECTIONS;
      server.on("connection", (socket) =>
        open.add(socket.on("error", () => {}).on("close", () => open.delete(socket))),
      );
      // A socket's path has at most 107 bytes.
      await once(server.listen(`/proc/self/fd/${descriptor}/${name}`), "listening");
    }
    const plan: Plan = {
      folder,
      listeners: forwards.map(({ address, port }) => ({ address, port })),
      ports,
      shell: findProgram("bash") ?? "/bin/sh",
      nodeOptions: options.variables?.NODE_OPTIONS ?? shell.environment.NODE_OPTIONS,
    };
    const program = join(folder, "gate.cjs");
    writeFileSync(program, `(${inside})(${JSON.stringify(plan)}, process.argv[2]);`);
    options.onRun?.();
    const result = await run(
      shell,
      `NODE_OPTIONS= exec ${[process.execPath, program, command].map(quoted).join(" ")}`,
      {
        ...options,
        variables: { ...options.variables, ...variables },
        hasOwnNetwork: true,
      },
    );
    await reported;
    options.signal.throwIfAborted();
    // There is no report if the sandbox hides Node.js.
    const report = parseJson(reports.split("\n").at(-2) ?? "") as Report | undefined;
    if (!report || (result.exitCode !== 0 && (report.wentDirect || wasRefused))) return undefined;
    return { result, hasServed: report.hasServed };
  } finally {
    for (const socket of open) socket.destroy();
    for (const server of servers.values()) server.close();
    closeSync(descriptor);
    rmSync(folder, { recursive: true, force: true });
  }
}

function relayTo(host: string, port: number): Server {
  return createServer({ allowHalfOpen: true }, (near) =>
    splice(near, connect({ host, port, allowHalfOpen: true, noDelay: true })),
  );
}
