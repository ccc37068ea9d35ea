import { expect, onTestFinished } from "vitest";
import { Bot } from "./bot.ts";
import { FakeDiscord } from "./fake-discord.ts";
import { FakeModel, type Options } from "./fake-model.ts";
import { FakeTelegram } from "./fake-telegram.ts";
import { FakeTerminal } from "./fake-terminal.ts";
import { startInProcess } from "./in-process.ts";
import type { FakeChat, SayOptions, SeenMessage } from "./platform.ts";
import { until } from "./until.ts";

const FAKES = { telegram: FakeTelegram, discord: FakeDiscord, terminal: FakeTerminal };
export type PlatformName = keyof typeof FAKES;
type Fake<Name extends PlatformName> = Awaited<ReturnType<(typeof FAKES)[Name]["start"]>>;

interface SceneOptions {
  env?: Record<string, string | undefined>;
  /** More settings, which depend on the fake model. */
  agent?(model: FakeModel): Record<string, string | undefined>;
  files?: Record<string, string>;
  model?: Options;
  platform?: { enforceRates?: boolean };
  kind?: "private" | "group" | "thread";
  /** How many of the bot's runs, from the first, are real processes. A test needs one for each kill. */
  processes?: number;
}

export const isCard = ({ text }: SeenMessage) => text.startsWith("🎯");

/** A person in one chat, who reads the bot's messages in order. Cards are kept apart, as they change in place. */
export function personIn<Chat extends FakeChat>(chat: Chat, context = () => "") {
  let read = 0;
  // On a loaded machine, any slash command may be slow to store.
  const messages = () =>
    chat.messages.filter((message) => !isCard(message) && !message.text.includes("not stored yet"));
  const matches = (text: string, wanted: string | RegExp) =>
    typeof wanted === "string" ? text.includes(wanted) : wanted.test(text);
  /** Waits for the next message that matches, and skips those before it. */
  const hears = async (wanted: string | RegExp = "") => {
    const found = await until(
      () => messages().findIndex(({ text }, index) => index >= read && matches(text, wanted)) + 1,
      () => `"${wanted}". The chat holds:\n${chat.messages.map(({ text }) => text).join("\n---\n")}\n${context()}`,
    );
    read = found;
    return messages()[found - 1];
  };
  /**
   * Sends, and gives the text of the first later message that matches. For a message that something else may bring
   * about first, use `says` and `hears`.
   */
  const asks = async (text: string, wanted: string | RegExp = "", options?: SayOptions) => {
    read = messages().length;
    await chat.say(text, options);
    return (await hears(wanted)).text;
  };
  return { chat, messages, hears, asks, says: chat.say.bind(chat), cards: () => chat.messages.filter(isCard) };
}

/** The built program between a fake platform and a fake model. The test fails if either saw a rule broken. */
export async function scene<Name extends PlatformName = "telegram">(
  name = "telegram" as Name,
  options: SceneOptions = {},
) {
  const model = await FakeModel.start(options.model);
  const platform = (await FAKES[name].start(options.platform)) as Fake<Name>;
  const bot = new Bot({ ...model.env, ...platform.env, ...options.agent?.(model), ...options.env });
  onTestFinished(async () => {
    await bot.close().finally(() => Promise.all([platform.close(), model.close()]));
    expect([...model.violations, ...platform.violations]).toEqual([]);
    expect(bot.stderr).not.toContain("An error was not handled");
  });
  let { processes = 0 } = options;
  const start = async (env = {}) => {
    const command = name === "terminal" ? "chat" : "start";
    if (processes-- > 0) bot.start([command], env);
    else startInProcess(bot, command, env);
    await platform.connected();
  };
  const restart = async (signal: NodeJS.Signals = "SIGKILL") => {
    await bot.stop(signal);
    await start();
  };
  if (platform instanceof FakeTerminal) platform.bot = bot;
  bot.write(options.files ?? {});
  await start();
  const join = (kind?: SceneOptions["kind"]) =>
    personIn(platform.openChat(kind) as ReturnType<Fake<Name>["openChat"]>, () => bot.stderr);
  return { model, platform, bot, user: join(options.kind), join, start, restart };
}

/** A model step that waits until the test lets it answer. */
export function held<Reply>(reply: Reply) {
  let release = () => {};
  let wasAsked = false;
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  const step = async () => {
    wasAsked = true;
    await released;
    return reply;
  };
  return { step, release, asked: () => until(() => wasAsked, "the model to be asked") };
}
