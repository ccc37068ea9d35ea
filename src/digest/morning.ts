import { z } from "zod";
import { platformOf } from "../chat/record.ts";
import type { Desk } from "../features/feature.ts";
import { skipDamaged } from "../store/store.ts";
import { sleepUntil } from "../util/clock.ts";
import { isQuiet, lastMorning } from "../util/quiet-hours.ts";
import { type Entry, waitsForUser } from "./entries.ts";
import { readEntries } from "./gather.ts";
import { placesIn } from "./places.ts";
import { type Reader, readSince } from "./since.ts";

const MINUTE_MS = 60_000;
/** Holds the last morning whose digests have all been asked for. */
const KEY = "digest:morning";
const TRIES_EACH_MORNING = 30;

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

/** Each digest is a /digest in its user's name. Its id is the same on every try, so a chat takes it once. */
async function sendDigests(desk: Desk, morning: number, signal: AbortSignal): Promise<void> {
  const failures: unknown[] = [];
  for (const home of (await homesByUser(desk)).flatMap(withOnePrivate)) {
    signal.throwIfAborted();
    const { user, chat, isPrivate, newsAt } = home;
    try {
      if (newsAt < (await readSince(desk.store, home)) || !(await desk.admits(chat, user))) continue;
      const sender = { id: user, name: "Goalpost" };
      await desk.deliver({
        id: `digest-${morning}-${user}`,
        chat,
        sender,
        text: "/digest",
        isPrivate,
        isAutomatic: true,
      });
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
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
    const { home: chat, isHomePrivate: isPrivate, isHomeReachable } = await placeOf(id, record);
    for (const entry of await readEntries(id, record, desk)) {
      const { user, at } = entry;
      const homes = users.get(`${platformOf(id)}:${user}`) ?? new Map<string, Home>();
      const home = homes.get(chat) ?? { user, chat, isPrivate, isReachable: isHomeReachable, usedAt: 0, newsAt: 0 };
      home.usedAt = Math.max(home.usedAt, at);
      if (at > home.newsAt && isNews(entry)) home.newsAt = at;
      users.set(`${platformOf(id)}:${user}`, homes.set(chat, home));
    }
  }
  return [...users.values()].map((homes) => [...homes.values()]);
}
