import { z } from "zod";
import { GATEWAY } from "../chat/record.ts";
import { IdSet, type Ids } from "../store/id-set.ts";
import type { Store } from "../store/store.ts";
import { randomId } from "../util/text.ts";
import { checkVersions, version } from "./version.ts";

const ROSTER_KEY = "machines";
/** A machine lists fewer chats than the gateway, and every list is read from all of them. */
const MACHINE_BUCKETS = 4;

/** What the gateway decides for all its machines. A machine joins again when the terms change. */
const termsSchema = z.object({
  leaseMs: z.number(),
  timeZone: z.string(),
  quietHours: z.object({ from: z.number(), to: z.number() }).optional(),
  platforms: z.array(z.object({ platform: z.string(), takesFiles: z.boolean(), hasCards: z.boolean() })),
});
export type Terms = z.infer<typeof termsSchema>;

/** Every version must be able to read this much of another version's roster. */
const frameSchema = z.looseObject({
  version: z.string(),
  /** Empty while machines are off. */
  gateway: z.string(),
  names: z.array(z.string()),
});
type Frame = z.infer<typeof frameSchema>;

/** The gateway's session, and every machine that has ever joined. Only the gateway writes it. */
export interface Roster extends Pick<Frame, "version" | "gateway" | "names"> {
  terms: Terms;
}

export function readFrame(store: Store): Promise<Frame | undefined> {
  return store.read(ROSTER_KEY, frameSchema);
}

/** Resolves to undefined unless a gateway has machines on. Refuses a gateway of another version. */
export async function readRoster(store: Store): Promise<Roster | undefined> {
  const frame = await readFrame(store);
  if (!frame?.gateway) return undefined;
  checkVersions({ gateway: frame.version, machine: version() });
  return { ...frame, terms: termsSchema.parse(frame.terms) };
}

export function writeRoster(store: Store, roster: Roster): Promise<void> {
  return store.write(ROSTER_KEY, roster);
}

/** A gateway with machines off could pass on no /stop, so the machines that had joined must end their jobs. */
export async function closeRoster(store: Store): Promise<void> {
  const frame = await readFrame(store);
  if (!frame?.gateway) return;
  await Promise.all(frame.names.map((name) => store.remove(fenceOf(name))));
  await store.write(ROSTER_KEY, { ...frame, gateway: "" });
}

/** The key that holds the one session which may write as this machine. Only the gateway changes the key. */
export function fenceOf(name: string): string {
  return `machine:${name}`;
}

/** A session's id begins with the id of its data folder. */
export function newSession(home: string): string {
  return `${home}-${randomId()}`;
}

export function homeOf(session: string): string {
  return session.slice(0, session.lastIndexOf("-"));
}

/** A stored list has one writer. So each machine writes a list of its own, and reads every machine's list. */
export function sharedList(store: Store, own: string, name: string, buckets?: number): Ids {
  const listOf = (machine: string): IdSet =>
    machine === GATEWAY ? new IdSet(store, name, buckets) : new IdSet(store, `${name}@${machine}`, MACHINE_BUCKETS);
  const written = listOf(own);
  return {
    add: (id) => written.add(id),
    remove: (id) => written.remove(id),
    async list() {
      const machines = [GATEWAY, ...((await readFrame(store))?.names ?? [])];
      return [...new Set((await Promise.all(machines.map((machine) => listOf(machine).list()))).flat())];
    },
  };
}
