/** What the program in a gate's own network is told. */
export interface Plan {
  /** The folder with the Unix sockets. */
  folder: string;
  /** Each leads to the socket that is named after its index. */
  listeners: { address: string; port: number }[];
  /** The ports that the gate may want for its own server. */
  ports: number[];
  shell: string;
  nodeOptions?: string;
}

export interface Report {
  /** The gate had a server on one of the plan's ports. */
  hasServed: boolean;
  /** The gate tried to reach another host or a name server without the proxy. */
  wentDirect: boolean;
}

/**
 * Runs inside the gate's own network: forwards the plan's listeners to the host, and runs the gate. The sandbox may
 * hide Goalpost's files, so this function's source is the whole program, and must use nothing from outside itself.
 */
export async function inside(plan: Plan, command: string): Promise<void> {
  const REPORT_EVERY_MS = 250;
  const { connect, createServer } = process.getBuiltinModule("node:net");
  const { openSync, readFileSync, existsSync } = process.getBuiltinModule("node:fs");
  const { spawn } = process.getBuiltinModule("node:child_process");
  const { signals } = process.getBuiltinModule("node:os").constants;
  // A socket's path has at most 107 bytes.
  const folder = `/proc/self/fd/${openSync(plan.folder, "r")}`;

  for (const [index, { address, port }] of plan.listeners.entries()) {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
      const far = connect({ path: `${folder}/${index}`, allowHalfOpen: true });
      near.on("error", () => far.destroy()).pipe(far);
      far.on("error", () => near.destroy()).pipe(near);
    });
    // Only root may listen below port 1024.
    await new Promise<unknown>((resolve) =>
      server.on("error", resolve).listen({ host: address, port }, () => resolve(0)),
    );
  }

  const read = (name: string): string =>
    existsSync(`/proc/net/${name}`) ? readFileSync(`/proc/net/${name}`, "utf8") : "";
  const counter = (group: string, name: string): number => {
    const [names = [], values = []] = read("snmp")
      .split("\n")
      .filter((line) => line.startsWith(group))
      .map((line) => line.split(" "));
    return Number(values[names.indexOf(name)]);
  };
  const state: Report = { hasServed: false, wentDirect: false };
  const reports = connect(`${folder}/report`);
  const report = (): void => {
    const table = state.hasServed ? "" : read("tcp") + read("tcp6");
    state.hasServed ||= plan.ports.some((port) =>
      table.includes(`:${port.toString(16).toUpperCase().padStart(4, "0")} `),
    );
    state.wentDirect =
      counter("Ip:", "OutNoRoutes") + counter("Udp:", "NoPorts") > 0 || /Ip6OutNoRoutes\s+[1-9]/.test(read("snmp6"));
    reports.write(`${JSON.stringify(state)}\n`);
  };
  report();
  const timer = setInterval(report, REPORT_EVERY_MS);

  // The gate gets the same signal, and the sandbox must last until the gate has cleaned up.
  process.on("SIGTERM", () => {});
  const env = { ...process.env, NODE_OPTIONS: plan.nodeOptions };
  spawn(plan.shell, ["-c", "--", command], { env, stdio: "inherit" }).on("exit", (exitCode, signal) => {
    clearInterval(timer);
    report();
    reports.end(() => process.exit(exitCode ?? 128 + (signal ? signals[signal] : 0)));
  });
}
