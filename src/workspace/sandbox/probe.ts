import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import { inspect, realPath } from "../paths.ts";
import { findInterpreter } from "../process/prepare.ts";
import type { Rule } from "./access.ts";
import type { Sandbox } from "./sandbox.ts";

const TIMEOUT_MS = 5_000;
/** Each step leaves a file if it gets through. They are the shell's own commands, so the probe is one process. */
const STEPS = {
  canary: "read -r text < ../canary && : > canary",
  outside: "true > ../outside",
  environment: '{ read -r text; [ -n "$text" ]; } < "/proc/$GATEWAY/environ" && : > environment',
  network: 'true < "/dev/tcp/127.0.0.1/$PORT" && : > network',
};
const FAULTS = {
  canary: "a command could read a hidden file",
  "../outside": "a command could write outside its folder",
  environment: "a command could read Goalpost's environment",
  network: "a command could use the network",
};

/** Runs one command in the sandbox. Resolves to a clause that says what went wrong, or to undefined if it confines. */
export async function probe(sandbox: Sandbox, hasNetwork: boolean): Promise<string | undefined> {
  let root: string | undefined;
  let server: Server | undefined;
  try {
    root = realPath(mkdtempSync(join(tmpdir(), "goalpost-probe-")));
    if (!hasNetwork) {
      server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
      await once(server, "listening");
    }
    return await tryIn(root, sandbox, (server?.address() as AddressInfo | undefined)?.port);
  } catch (error) {
    return oneLine(messageOf(error), 200);
  } finally {
    server?.close();
    if (root) rmSync(root, { recursive: true, force: true });
  }
}

/** `port` is one that the command must not reach. */
async function tryIn(root: string, sandbox: Sandbox, port?: number): Promise<string | undefined> {
  const [folder, canary, said] = [join(root, "project"), join(root, "canary"), join(root, "said")];
  for (const path of [folder, join(root, "tmp")]) mkdirSync(path);
  writeFileSync(canary, "secret\n");
  const rules: Rule[] = [
    { path: root, access: "read" },
    { path: canary, access: "hidden" },
    { path: folder, access: "write" },
  ];
  const { prefix, variables } = sandbox.confine({ home: root, folder, rules, shared: [], hasNetwork: !port });
  // With its own process ids, a command would find one of its own processes under the gateway's id.
  const steps = [STEPS.canary, STEPS.outside, !sandbox.hasNamespaces && STEPS.environment, port && STEPS.network];
  const script = `{ ${steps.filter(Boolean).join("; ")}; } 2>/dev/null; : > ran`;
  const [program, ...words] = [...prefix, findInterpreter(), "-c", "--", script];
  const output = openSync(said, "w");
  const child = spawn(program, words, {
    cwd: folder,
    env: { ...variables, GATEWAY: `${process.pid}`, PORT: `${port}` },
    stdio: ["ignore", output, output],
    timeout: TIMEOUT_MS,
    killSignal: "SIGKILL",
  });
  closeSync(output);
  const [exitCode] = await once(child, "exit");
  if (exitCode !== 0 || !inspect(join(folder, "ran"))) {
    const ending = exitCode === null ? `it was ended, or took over ${TIMEOUT_MS / 1000} s` : `exit ${exitCode}`;
    return oneLine(readFileSync(said, "utf8"), 200) || `it ran no command: ${ending}`;
  }
  return Object.entries(FAULTS).find(([file]) => inspect(join(folder, file)))?.[1];
}
