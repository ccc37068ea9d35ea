import { setTimeout as sleep } from "node:timers/promises";
import PQueue from "p-queue";
import { z } from "zod";
import { platformOf } from "../chat/record.ts";
import type { Desk } from "../features/feature.ts";
import { skipDamaged } from "../store/store.ts";
import { sleepUntil } from "../util/clock.ts";
import { isQuiet, lastMorning } from "../util/quiet-hours.ts";
import { type Entry, waitsForUser } from "./entries.ts";
import { readEntries } from "./gather.ts";
import { placesIn } from "./places.ts";
import { type Reader, readSince, writeSince } from "./since.ts";

const MINUTE_MS = 60_000;
/** Holds the last morning whose digests have all been asked for. */
const KEY = "digest:morning";
const TRIES_EACH_MORNING = 30;
const DIGESTS_AT_ONCE = 8;
const CHATS_TRIED = 5;
const LOOKS_AT_DELIVERY = 120;
const BETWEEN_LOOKS_MS = 250;

/** The latest times of a user's entries in one home: of any entry, and of one that is worth a morning's buzz. */
interface Home extends Reader {
  isReachable: boolean;
  usedAt: number;
  newsAt: number;
}

/** Looks at the clock each minute, which also finds a morning that began while the program was down or asleep. */
export async function sendEachMorning(desk: Desk, signal: AbortSignal): Promise<void> {
  const { settings, store, log } = desk;
  const { quietHours, timeZone } = settings;
  let tried = { morning: 0, times: 0 };
  while (quietHours && !signal.aborted) {
    const now = Date.now();
    const morning = lastMorning(quietHours, timeZone, now);
    if (tried.morning !== morning) tried = { morning, times: 0 };
    try {
      if (tried.times < TRIES_EACH_MORNING) {
        tried.times++;
        const last = await store.read(KEY, z.number()).catch(skipDamaged);
        // A morning that is found only in the next night waits for the end of that night.
        const isDue = last !== undefined && last < morning && !isQuiet(settings, now);
        if (isDue) await sendDigests(desk, morning, signal);
        if (isDue || last === undefined) await store.write(KEY, morning);
        tried.times = Infinity;
      }
    } catch (err) {
      if (!signal.aborted) log.error({ err }, "The morning's digests were not all sent");
    }
    await sleepUntil(now - (now % MINUTE_MS) + MINUTE_MS, signal).catch(() => {});
  }
}

/** Only a message shows that a topic is deleted. The night's news was silent, so its digest then goes to the next chat. */
async function sendDigests(desk: Desk, morning: number, signal: AbortSignal): Promise<void> {
  const queue = new PQueue({ concurrency: DIGESTS_AT_ONCE });
  for (let round = 0; round < CHATS_TRIED; round++) {
    const homes = (await homesByUser(desk)).flatMap(withOnePrivate);
    const sending = homes.map((home) => queue.add(() => sendDigest(desk, home, morning, signal)));
    const results = await Promise.allSettled(sending);
    const failure = results.find((result) => result.status === "rejected");
    if (failure) throw failure.reason;
    if (!results.some((result) => result.status === "fulfilled" && result.value === "gone")) return;
  }
}

/** A digest is a /digest in its user's name. Its id is the same on every try, so a chat takes it once. */
async function sendDigest(desk: Desk, home: Home, morning: number, signal: AbortSignal): Promise<"gone" | undefined> {
  const { user, chat, isPrivate, newsAt } = home;
  const since = await readSince(desk.store, home);
  if (newsAt < since || !(await desk.admits(chat, user))) return undefined;
  signal.throwIfAborted();
  const [id, sender] = [`digest-${morning}-${user}`, { id: user, name: "Goalpost" }];
  await desk.deliver({ id, chat, sender, text: "/digest", isPrivate, isAutomatic: true });
  if (!(await isFoundGone(desk, chat, id, signal))) return undefined;
  await writeSince(desk.store, home, since);
  return "gone";
}

/** Waits for the answer to the command `id` to leave the chat's outbox. One that an outage holds up comes later. */
async function isFoundGone(desk: Desk, chat: string, id: string, signal: AbortSignal): Promise<boolean> {
  for (let looks = 0; looks < LOOKS_AT_DELIVERY; looks++) {
    const { inbox = [], outbox = [], unreachable } = (await desk.read(chat)) ?? {};
    if (unreachable) return true;
    if (!inbox.some((entry) => entry.id === id) && !outbox.some(({ answers }) => answers === id)) break;
    await sleep(BETWEEN_LOOKS_MS, undefined, { signal });
  }
  return false;
}

/** A user who has a private chat gets one digest, in the one that they used last. Any other gets one in each group. */
function withOnePrivate(homes: readonly Home[]): readonly Home[] {
  const reachable = homes.filter(({ isReachable }) => isReachable);
  const [latest] = reachable.filter(({ isPrivate }) => isPrivate).sort((a, b) => b.usedAt - a.usedAt);
  return latest ? [{ ...latest, newsAt: Math.max(...homes.map(({ newsAt }) => newsAt)) }] : reachable;
}

async function homesByUser(desk: Desk): Promise<Home[][]> {
  const placeOf = placesIn(desk);
  const users = new Map<string, Map<string, Home>>();
  // What ended by day has had its buzz, or was the user's own doing, as yesterday's merges were.
  const isNews = (entry: Entry): boolean => waitsForUser(entry) || isQuiet(desk.settings, entry.at);
  for await (const [id, record] of desk.allChats()) {
    const { home: reachable, isHomePrivate: isPrivate } = await placeOf(id, record);
    const [chat, isReachable] = [reachable ?? id, reachable !== undefined];
    for (const entry of await readEntries(id, record, desk)) {
      const { user, at } = entry;
      const homes = users.get(`${platformOf(id)}:${user}`) ?? new Map<string, Home>();
      const home = homes.get(chat) ?? { user, chat, isPrivate, isReachable, usedAt: 0, newsAt: 0 };
      home.usedAt = Math.max(home.usedAt, at);
      if (at > home.newsAt && isNews(entry)) home.newsAt = at;
      users.set(`${platformOf(id)}:${user}`, homes.set(chat, home));
    }
  }
  return [...users.values()].map((homes) => [...homes.values()]);
}
