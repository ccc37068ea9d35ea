import { fingerprint } from "../../util/text.ts";
import type { Shell } from "../process/shell.ts";
import type { CommandResult } from "../types.ts";
import { portsIn, portsNamedIn } from "./named-ports.ts";
import { isEphemeral } from "./sockets.ts";
import { isOther, type Watch } from "./watch.ts";
import type { Work } from "./work.ts";

/** Matches the line `Error: listen EADDRINUSE: address already in use :::3000`. */
const IN_USE = /EADDRINUSE|AddrInUse|(address|port\b.{0,20}) (is |was )?(already )?(in use|used|allocated)/i;
const MAX_PORT = 65_535;
/** Surest first: the gate said that a port was in use; someone connected to one; the gate failed while one was held. */
const SIGNS = ["in use", "connection", "failure"] as const;

/** Why a run of a gate does not count. */
export interface Doubt {
  ports: number[];
  /** The other work that held the ports, or may have. */
  suspects: Work[];
  sign: (typeof SIGNS)[number];
}

export interface WatchedRun {
  command: string;
  result: CommandResult;
  /** What `linesOnPortsInUse` found in all the output. */
  complaints: string;
  watch: Watch;
  isFirst: boolean;
}

export function linesOnPortsInUse(text: string): string {
  return IN_USE.test(text)
    ? text
        .split("\n")
        .filter((line) => IN_USE.test(line))
        .join("\n")
    : "";
}

/** A gate with the same command, as in another task on the same project. */
export function isTwin(work: Work, command: string): boolean {
  return work.kind === "gate" && work.commandHash === fingerprint(command);
}

/**
 * The system does not say who made a closed connection. So a port concerns a gate only if the gate's command, output,
 * environment or project names that port, which keeps the traffic of unrelated work from counting.
 */
export async function findDoubt(shell: Shell, run: WatchedRun, signal: AbortSignal): Promise<Doubt | undefined> {
  const { command, result, complaints, watch } = run;
  if (watch.others.size === 0) return undefined;
  const hasFailed = result.exitCode !== 0;
  const { held, own, services, used } = sortPorts(shell, watch);
  const numbers = (complaints.match(/\b\d{4,5}\b/g) ?? []).map(Number).filter((port) => port <= MAX_PORT);
  // Python and others complain without naming the port.
  const namesPort = numbers.some((port) => held.has(port) || own.has(port) || services.has(port));
  const signOf = (port: number): Doubt["sign"] | undefined => {
    if (complaints && (!namesPort || numbers.includes(port))) return "in use";
    if (used.has(port) || (!hasFailed && watch.hadReset !== false)) return "connection";
    return hasFailed ? "failure" : undefined;
  };

  // A server can come and go between two looks. That will not happen twice by chance, except beside a twin.
  const twins = [...watch.others].filter((work) => isTwin(work, command));
  const unseen = run.isFirst ? [...watch.others].filter(({ kind }) => kind !== "background") : twins;
  // The requests of a twin can also fail the gate that did get the port.
  const mayBeShared = complaints !== "" || (hasFailed && twins.length > 0);
  const heldPorts = [...held.keys()].filter(signOf);
  const otherPorts = [...new Set([...used, ...numbers])].filter(
    (port) => unseen.length > 0 && !held.has(port) && !services.has(port) && (mayBeShared || !own.has(port)),
  );

  const ports = [...heldPorts, ...otherPorts];
  const named = new Set([
    ...portsIn([command, result.output, complaints, ...Object.values(shell.environment)].join(" "), ports),
    ...(await portsNamedIn(shell, shell.folder, ports, signal)),
  ]);
  const found: { port: number; work: Work }[] = [];
  for (const port of heldPorts) {
    // A fixed port that even its holder does not name is a framework's default, which this project may share.
    const mayBeDefault = !isEphemeral(port) && (used.has(port) || signOf(port) === "in use");
    for (const work of held.get(port) ?? [])
      if (named.has(port) || (mayBeDefault && (await namedBy(shell, work, [port], signal)).length === 0))
        found.push({ port, work });
  }
  const wanted = otherPorts.filter((port) => named.has(port));
  for (const work of unseen) {
    const inSameCommand = twins.includes(work) ? portsIn(command, wanted) : [];
    for (const port of [...inSameCommand, ...(await namedBy(shell, work, wanted, signal))]) found.push({ port, work });
  }
  // The gate may compute its port, and then only its complaint and a connection point there.
  for (const port of found.length === 0 ? heldPorts : [])
    if (signOf(port) === "in use" && used.has(port))
      for (const work of held.get(port) ?? []) found.push({ port, work });
  const sign = SIGNS.find((each) => found.some(({ port }) => signOf(port) === each));
  const surest = found.filter(({ port }) => signOf(port) === sign);
  return (
    sign && { sign, ports: [...new Set(surest.map(({ port }) => port))], suspects: surest.map(({ work }) => work) }
  );
}

async function namedBy(shell: Shell, work: Work, ports: readonly number[], signal: AbortSignal): Promise<number[]> {
  const inCommand = portsIn(shell.running.commands.get(work.id)?.command ?? "", ports);
  return [...inCommand, ...(await portsNamedIn(shell, work.folder, ports, signal))];
}

interface Ports {
  /** By other work. */
  held: Map<number, Set<Work>>;
  /** The gate's own servers. */
  own: Set<number>;
  /** The host's, and the chat's own in the background. */
  services: Set<number>;
  /** Those with a connection that did not go to a service. */
  used: Set<number>;
}

function sortPorts(shell: Shell, watch: Watch): Ports {
  const held = new Map<number, Set<Work>>();
  const [own, services] = [new Set<number>(), new Set<number>()];
  for (const server of watch.servers) {
    const { port, holder } = server;
    // The listener of a process that is exiting has no holder either, and must not pass for a service.
    if (!holder && !watch.wasThereThroughout(server)) continue;
    if (holder && isOther(shell, holder.work)) held.set(port, (held.get(port) ?? new Set<Work>()).add(holder.work));
    else (holder?.work.kind === "gate" ? own : services).add(port);
  }
  const used = [...watch.connections].flatMap((key) => {
    const ends = key.split(" ").map(Number);
    const served = ends.filter((port) => held.has(port) || own.has(port));
    return served.length > 0 || ends.some((port) => services.has(port)) ? served : ends;
  });
  return { held, own, services, used: new Set(used) };
}
