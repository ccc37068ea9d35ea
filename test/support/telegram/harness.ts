import { onTestFinished } from "vitest";
import type { Acceptance, Host, Incoming, Outgoing } from "../../../src/adapters/adapter.ts";
import { createTelegramAdapter } from "../../../src/adapters/telegram/index.ts";
import { FakeTelegram } from "../fake-telegram.ts";
import { until } from "../until.ts";

class RecordingHost implements Host {
  commands = [{ name: "goal", description: "Set a goal" }];
  received: Incoming[] = [];
  events: string[] = [];
  /** Runs before a message is recorded. It may wait, throw, or give the receipt. */
  before?: (incoming: Incoming) => Promise<Acceptance | undefined> | Acceptance | undefined;

  get texts() {
    return this.received.map(({ text }) => text);
  }

  async receive(incoming: Incoming): Promise<Acceptance> {
    const receipt = await this.before?.(incoming);
    this.received.push(incoming);
    return receipt ?? { status: "accepted", handled: Promise.resolve({ outcome: "done", replies: [] }) };
  }

  chatGone = async (chat: string) => void this.events.push(`gone ${chat}`);
  chatMoved = async (from: string, to: string) => void this.events.push(`moved ${from} ${to}`);
  listensIn = () => false;
  awaitsAnswer = async () => false;
  busyChats = async () => [];
  stateOf = async () => undefined;
  recall = async () => undefined;
  remember = async () => {};
}

/** The real adapter, not yet started, between the fake and a recording host. The test fails on any violation. */
export async function setUpTelegram({ settings = {}, timings = {}, pacing = false } = {}) {
  const fake = await FakeTelegram.start({ enforceRates: pacing });
  const host = new RecordingHost();
  const logged: string[] = [];
  const record = (...parts) => void logged.push(JSON.stringify(parts));
  const create = () => {
    const adapter = createTelegramAdapter(
      { token: fake.token, allowedUsers: [], apiRoot: fake.apiRoot, ...settings },
      {
        log: { debug: record, info: record, warn: record, error: record },
        pacing,
        timings: { firstBackoffMs: 2, maxBackoffMs: 10, ...timings },
      },
    );
    onTestFinished(() => adapter.stop());
    return adapter;
  };
  onTestFinished(async () => {
    await fake.close();
    if (fake.violations.length > 0) throw new Error(fake.violations.join("\n"));
  });
  const adapter = create();
  const send = async (chat: { id: string }, message: Partial<Outgoing>) => {
    const ids = [];
    for (const step of adapter.prepare(chat.id, { id: "m", markdown: "hi", loud: false, ...message })) {
      ids.push(await step());
    }
    return ids;
  };
  const confirmed = () => until(() => fake.updates.pending.length === 0, "every update to be confirmed");
  return { fake, host, adapter, create, send, confirmed, logged };
}
