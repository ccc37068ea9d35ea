import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { endianness } from "node:os";

export const HAS_PROC: boolean = process.platform === "linux";
const LISTEN = "0A";
const TIME_WAIT = "06";
/** Linux lists a closed connection for this long. */
const TIME_WAIT_MS = 60_000;
const TICK_MS = 10;
const LISTING_LIMITS = { timeout: 5000, maxBuffer: 16 * 1024 * 1024 };
const USUAL_EPHEMERAL_PORTS = [49152, 65535];

export interface Listener {
  /** The socket's inode, or without /proc its process and port. */
  id: string;
  /** Such as `127.0.0.1`, `0.0.0.0` or `::`. */
  address: string;
  port: number;
}

export interface Sockets {
  listeners: Listener[];
  /** The connections within this host, open or lately closed. The key holds both ports, as in `3000 51234`, and the time is that of `performance.now`. */
  connections: Map<string, { closedAt?: number }>;
}

/** Totals for the whole host, which cost far less to read than the sockets. */
export interface Counters {
  accepted: number;
  resets: number;
  /** Changes when a socket starts to listen or a connection is made. */
  stamp: string;
}

export async function readSockets(): Promise<Sockets> {
  if (!HAS_PROC) {
    const [lsof, netstat] = await Promise.all([
      outputOf("/usr/sbin/lsof", "-nP", "-iTCP", "-sTCP:LISTEN", "-Fpn"),
      outputOf("/usr/sbin/netstat", "-anW", "-p", "tcp"),
    ]);
    return parseListings(lsof, netstat);
  }
  const now = performance.now();
  // A kernel without IPv6 has no second table.
  const tables = await Promise.all(
    ["tcp", "tcp6"].map((name) => readFile(`/proc/net/${name}`, "utf8").catch(() => "")),
  );
  const sockets: Sockets = { listeners: [], connections: new Map() };
  for (const line of tables.flatMap((table) => table.split("\n").slice(1, -1))) {
    const [, local = "", remote = "", state, , timer = "", , , , id = ""] = line.trim().split(/\s+/);
    const [here, there] = [endOf(local), endOf(remote)];
    const leftMs = Number.parseInt(timer.slice(3), 16) * TICK_MS;
    if (state === LISTEN) sockets.listeners.push({ id, ...here });
    else addConnection(sockets, here, there, state === TIME_WAIT ? now - TIME_WAIT_MS + leftMs : undefined);
  }
  return sockets;
}

/** Reads what macOS's lsof and netstat print. Only lsof names a listener's process, and only netstat has closed connections. */
export function parseListings(lsof: string, netstat: string): Sockets {
  const sockets: Sockets = { listeners: [], connections: new Map() };
  // Matches `[::1]:3000` and `127.0.0.1.3000`.
  const end = (text: string): End => {
    const [, address = "", port] = /^\[?(.*?)\]?[.:](\d+)$/.exec(text) ?? [];
    return { address, port: Number(port) };
  };
  let pid = "";
  for (const line of lsof.split("\n")) {
    if (line.startsWith("p")) pid = line.slice(1);
    if (line.startsWith("n")) sockets.listeners.push({ id: `${pid} ${line.slice(1)}`, ...end(line.slice(1)) });
  }
  for (const line of netstat.split("\n")) {
    const [protocol, , , local = "", remote = "", state] = line.split(/\s+/);
    if (!protocol?.startsWith("tcp")) continue;
    if (state !== "LISTEN") addConnection(sockets, end(local), end(remote));
    // lsof leaves out the services of other users.
    else if (!sockets.listeners.some(({ port }) => port === end(local).port))
      sockets.listeners.push({ id: `0 ${local}`, ...end(local) });
  }
  return sockets;
}

/** Undefined where the system does not count. */
export function readCounters(): Counters | undefined {
  const [names = [], values = []] = (readProc("net/snmp").match(/^Tcp:.*/gm) ?? []).map((line) => line.split(" "));
  const [accepted = NaN, resets = NaN] = ["PassiveOpens", "OutRsts"].map((name) => Number(values[names.indexOf(name)]));
  const inUse = `${readProc("net/sockstat")}${readProc("net/sockstat6")}`.match(/TCP6?: inuse \d+/g);
  return Number.isNaN(accepted + resets) ? undefined : { accepted, resets, stamp: `${accepted} ${inUse}` };
}

/** Whether the system may give this port to a program that asks for any free one. */
export function isEphemeral(port: number): boolean {
  const [low = 0, high = 0] = readProc("sys/net/ipv4/ip_local_port_range").match(/\d+/g) ?? USUAL_EPHEMERAL_PORTS;
  return port >= Number(low) && port <= Number(high);
}

export function isLoopback(address: string): boolean {
  return address === "::1" || /^(::ffff:)?127\./.test(address);
}

export function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}

export function outputOf(program: string, ...words: string[]): Promise<string> {
  return new Promise((resolve) => execFile(program, words, { env: {}, ...LISTING_LIMITS }, (_, text) => resolve(text)));
}

type End = Omit<Listener, "id">;

function addConnection({ connections }: Sockets, here: End, there: End, closedAt?: number): void {
  if (!isLoopback(there.address) && there.address !== here.address) return;
  connections.set([here.port, there.port].sort((a, b) => a - b).join(" "), { closedAt });
}

/** Reads `0100007F:0BB8` as 127.0.0.1 and 3000. */
function endOf(text: string): End {
  const [hex = "", port = ""] = text.split(":");
  const bytes = Buffer.from(hex, "hex");
  if (endianness() === "LE") bytes.swap32();
  const digits = bytes.toString("hex");
  const isFour = bytes.length === 4 || digits.startsWith("00000000000000000000ffff");
  const six = digits
    .replace(/(.{4})(?=.)/g, "$1:")
    .replace(/^(0000:){7}000([01])$/, (_, __, last) => (last === "1" ? "::1" : "::"));
  return { address: isFour ? bytes.subarray(-4).join(".") : six, port: Number.parseInt(port, 16) };
}
