import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { code } from "../../util/markdown.ts";
import { fingerprint, oneLine, randomId } from "../../util/text.ts";
import { endFamily, send } from "../process/end-processes.ts";
import { identify } from "../process/identity.ts";
import type { Shell } from "../process/shell.ts";
import { readRecord, recordsIn, writeRecord } from "../records.ts";
import { isOther, isOwnChat } from "./watch.ts";
import { type Server, watcherOf } from "./watcher.ts";
import type { Holder, Work } from "./work.ts";

export const MAX_WAIT_MINUTES = 30;
/** A server counts as left over once its chat has run nothing else for this long. */
const IDLE_MS = 15_000;
/** A chat that is still at work keeps its server for this long. */
const BUSY_MS = 5 * 60_000;
const POLL_MS = 100;

interface Ticket {
  ports: number[];
  commandHash: string;
}

/** A background process or an installed agent may keep a port for ever. */
export function isLasting({ kind }: Work): boolean {
  return kind === "background" || kind === "agent";
}

/** The ports on which gates with this command take turns now. */
export function portsInTurn(shell: Shell, command: string): number[] {
  const twins = [...ticketsOf(shell).values()].filter(({ commandHash }) => commandHash === fingerprint(command));
  return [...new Set(twins.flatMap(({ ports }) => ports))];
}

/** A gate's place in the queue for some ports. The tickets are files, so that all Goalpost processes share one queue. */
export class Turn {
  private file?: string;
  private ports: number[] = [];
  private waitedMs = 0;

  constructor(
    private readonly shell: Shell,
    private readonly command: string,
    private readonly signal: AbortSignal,
  ) {}

  /** Waits until the ports are free and the `rivals` have ended. False if the time ran out. */
  async wait(ports: readonly number[], rivals: readonly Work[], endsLeftovers: boolean): Promise<boolean> {
    const { shell, signal } = this;
    const watcher = watcherOf(shell);
    const file = this.queueFor(ports);
    const busyAt = new Map<string, number>();
    const began = Date.now();
    for (; this.waitedMs + Date.now() - began < MAX_WAIT_MINUTES * 60_000; await this.pause()) {
      const works = watcher.works.read();
      for (const { chat, kind } of works) if (kind !== "background") busyAt.set(chat, Date.now());
      const isBehind = [...ticketsOf(shell)].some(
        ([other, ticket]) => other < file && ticket.ports.some((port) => this.ports.includes(port)),
      );
      if (isBehind || rivals.some((rival) => works.includes(rival))) continue;
      const inTheWay = (await watcher.look(signal)).servers.filter(
        (server): server is Server & { holder: Holder } =>
          !!server.holder &&
          ports.includes(server.port) &&
          isOther(shell, server.holder.work) &&
          (!isLasting(server.holder.work) || (endsLeftovers && !isOwnChat(shell, server.holder.work))),
      );
      if (inTheWay.length === 0) {
        this.waitedMs += Date.now() - began;
        return true;
      }
      const leftover = inTheWay.find(({ holder: { work } }) => {
        const isIdle = Date.now() - (busyAt.get(work.chat) ?? began) >= IDLE_MS;
        return isLasting(work) && (isIdle || Date.now() - began >= BUSY_MS);
      });
      if (leftover) await endServer(shell, leftover.holder, leftover.port);
    }
    return false;
  }

  leave(): void {
    if (this.file) rmSync(this.file, { force: true });
  }

  /** A gate that needs one more port goes to the back, so that no two gates wait for each other. */
  private queueFor(ports: readonly number[]): string {
    if (this.file && ports.every((port) => this.ports.includes(port))) return this.file;
    this.leave();
    this.ports = [...new Set([...this.ports, ...ports])];
    // The clock of `hrtime` is the same in every process, and never goes back.
    this.file = join(folderOf(this.shell), `${String(process.hrtime.bigint()).padStart(20, "0")}-${randomId()}.json`);
    const ticket: Ticket = { ports: this.ports, commandHash: fingerprint(this.command) };
    writeRecord(this.file, { ...ticket, owner: process.pid, identity: identify(process.pid) });
    return this.file;
  }

  private pause(): Promise<void> {
    return sleep(POLL_MS, undefined, { signal: this.signal }).catch(() => this.signal.throwIfAborted());
  }
}

function folderOf({ orphans }: Shell): string {
  return join(dirname(orphans.folder), "ports");
}

/** Also removes the tickets of Goalpost processes that have died. */
function ticketsOf(shell: Shell): Map<string, Ticket> {
  const tickets = new Map<string, Ticket>();
  for (const file of recordsIn(folderOf(shell))) {
    const { owner, identity, ...ticket } = readRecord(file);
    if (identity && identify(Number(owner)) === identity) tickets.set(file, ticket as unknown as Ticket);
    else rmSync(file, { force: true });
  }
  return tickets;
}

async function endServer(shell: Shell, { work, pid }: Holder, port: number): Promise<void> {
  const { commands, tell } = shell.running;
  const running = commands.get(work.id);
  const cause = `it held port ${port}, which a gate in another chat needed`;
  if (work.kind === "agent") {
    // The agent goes on without its server. If the agent itself listens, the gate waits for the agent's turn to end.
    if (pid === work.leader || !send(pid, "SIGKILL")) return;
  } else await (running ? running.end(cause) : endFamily(work));
  const what = running?.kind === "background" ? code(shell.mask(oneLine(running.command, 100))) : "a server";
  // A chat of another Goalpost process cannot be reached from here.
  if (work.owner === process.pid) tell(work.chat, `I ended ${what}: ${cause}. Start it again if you still need it.`);
  else
    tell(
      shell.chat,
      `I ended a server that another Goalpost process left on port ${port}, since a gate needs the port.`,
    );
}
