import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { FakeTelegram } from "../support/fake-telegram.ts";
import { storeOf } from "../support/faults.ts";
import { FakeGitHub } from "../support/forge/fake-github.ts";
import { personIn, scene } from "../support/scene.ts";
import { FakeTelegramChat, Room, type TelegramMessage } from "../support/telegram/chat.ts";

const FOLDER = new URL("../fixtures/", import.meta.url);
const YEAR_MS = 365 * 86_400_000;

/** Each fixture is what a release left behind when it was killed. They stand for users' data: never regenerate one. */
export const FIXTURES = readdirSync(FOLDER).map((file) => file.replace(/\.json$/, ""));

interface Fixture {
  /** Every key of the store, with its value. */
  store: Record<string, unknown>;
  /** By path under `{root}`, or under the forge's or the machine's folder after `forge/` or `machine/`. */
  files: Record<string, string | { base64: string }>;
  /** Telegram's side of each chat, with the messages that are pinned or have buttons. */
  chats: Record<string, { id: string; lastMessageId: number; messages: Partial<TelegramMessage>[] }>;
  forge?: { pulls: object[]; comments: object[] };
}

interface Setting {
  /** The folder above the data folder and the workspace. */
  root?: string;
  /** The same on the other machine. */
  machine?: string;
  /** The forge's address. */
  forge?: string;
  /** How long ago the release was killed. */
  ageMs?: number;
}

/** As the release names a folder after a path. It is not imported, so that a change in the source fails these tests. */
const hashOf = (text: string) => createHash("sha256").update(text).digest("hex").slice(0, 12);

/**
 * Fills in a fixture's placeholders. If it has a `savedAt`, every time in milliseconds within a year of that moves by
 * the same amount, so that the fixture is `ageMs` old on any day.
 */
export function readFixture(name: string, setting: Setting = {}): Fixture {
  const { root = "/srv/goalpost", machine = "/srv/laptop", forge = "https://forge.example", ageMs = 0 } = setting;
  const text = readFileSync(new URL(`${name}.json`, FOLDER), "utf8");
  const { savedAt } = JSON.parse(text);
  const shift = Date.now() - ageMs - savedAt;
  const values = { root, machine, forge, forgeHost: new URL(forge).host, host: hostname() };
  const fixture = JSON.parse(
    text
      .replace(/\b\d{13}\b/g, (time) => (Math.abs(Number(time) - savedAt) < YEAR_MS ? `${Number(time) + shift}` : time))
      // In format-1-projects, a project's name stands for the hash of its path.
      .replace(/{(finished|undone|blocked|waiting)}/g, "{hash:{root}/project/$1}")
      .replace(/{(root|machine|forge|forgeHost|host)}/g, (_, placeholder) => values[placeholder])
      .replace(/{hash:([^}]+)}/g, (_, hashed) => hashOf(hashed)),
  );
  // The oldest fixture is a bare store.
  return { files: {}, chats: {}, ...(fixture.store ? fixture : { store: fixture }) };
}

/** Replaces each data folder with the fixture's, and adds the fixture's other files. */
export function restoreFiles({ files }: Fixture, roots: { root: string; forge?: string; machine?: string }) {
  for (const root of [roots.root, roots.machine].filter(Boolean)) {
    rmSync(join(root, "data"), { recursive: true, force: true });
    mkdirSync(join(root, "data"));
  }
  for (const [name, content] of Object.entries(files)) {
    const [first, ...rest] = name.split("/");
    const path = first in roots ? join(roots[first], ...rest) : join(roots.root, name);
    const isFolder = name.endsWith("/");
    mkdirSync(isFolder ? path : dirname(path), { recursive: true });
    if (!isFolder) writeFileSync(path, typeof content === "string" ? content : Buffer.from(content.base64, "base64"));
  }
}

/** A person for each chat, who hears only new messages. `earlier` finds the release's last message with a button. */
export function restoreChats({ chats }: Fixture, telegram: FakeTelegram, context: () => string) {
  const people = Object.entries(chats).map(([name, { id, lastMessageId, messages }]) => {
    const [roomId, topic] = id.split(":").slice(1).map(Number);
    const room = telegram.rooms.get(roomId) ?? new Room(roomId, roomId < 0 ? "supergroup" : "private", true);
    telegram.rooms.set(roomId, Object.assign(room, { lastMessageId }));
    const sent = messages.map(
      (message) => ({ ...message, buttons: message.keyboard.map(({ text }) => text), edits: 0 }) as TelegramMessage,
    );
    for (const message of sent) room.sent.set(Number(message.id), message);
    const earlier = (label: string) => sent.findLast(({ buttons }) => buttons.includes(label));
    return [name, { ...personIn(new FakeTelegramChat(telegram, room, topic), context), earlier }] as const;
  });
  return Object.fromEntries(people);
}

/**
 * A scene whose store and data folder hold the fixture and nothing else. The program is stopped, so that the test can
 * script the model before `start`. The test fails if any stored value is set aside as damaged.
 */
export async function sceneFrom(name: string, { ageMs = 0, env = {} } = {}) {
  const github = readFixture(name).forge && (await FakeGitHub.start());
  const made = await scene("telegram", { env: { ...github?.env, GOALPOST_GIT_POLL_SECONDS: "0.1", ...env } });
  const { bot, platform } = made;
  await bot.stop();
  const fixture = readFixture(name, { root: bot.root, forge: github?.url, ageMs });
  restoreFiles(fixture, { root: bot.root, forge: github?.root });
  github?.pulls.push(...fixture.forge.pulls);
  github?.lists.comments.push(...fixture.forge.comments);
  const store = storeOf(bot);
  for (const [key, value] of Object.entries(fixture.store)) await store.put(key, JSON.stringify(value));
  onTestFinished(async () => expect(await store.rows("damaged:")).toEqual([]));
  return { ...made, github, store, people: restoreChats(fixture, platform, () => bot.stderr) };
}
