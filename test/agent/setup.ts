import { expect, onTestFinished, vi } from "vitest";
import type { CallRecord } from "../../src/agent/agent.ts";
import { builtinAgent } from "../../src/agent/builtin/index.ts";
import { SYSTEM_PROMPT } from "../../src/agent/system-prompt.ts";
import { workspaceTools } from "../../src/agent/tools/index.ts";
import { maskedAgent } from "../../src/gateway/masking.ts";
import { createModel } from "../../src/model/index.ts";
import { type Message, messageSchema } from "../../src/model/model.ts";
import { createLog } from "../../src/util/log.ts";
import { createWorkspaces } from "../../src/workspace/index.ts";
import { FakeModel, type Options } from "../support/fake-model.ts";
import { temporaryFolder } from "./folders.ts";

const log = createLog("silent", String);

export async function openContext() {
  const sandbox = { mode: "off" as const, writablePaths: [], readablePaths: [], sharedVariables: [], network: true };
  const workspaces = await createWorkspaces({ dataDir: temporaryFolder(), sandbox, secrets: [], log });
  const workspace = await workspaces.open("terminal:test", temporaryFolder());
  onTestFinished(() => workspace.processes.killAll());
  return { workspace, signal: new AbortController().signal, approve: vi.fn(async () => {}) };
}

/** A conversation with the real client, tools and shell. Any request that a provider would refuse fails the test. */
export async function startAgent({
  api = "chat",
  ...options
}: Options & { api?: "chat" | "responses" | "messages" } = {}) {
  const fake = await FakeModel.start(options);
  onTestFinished(async () => {
    await fake.close();
    expect(fake.violations).toEqual([]);
  });
  const connection = { baseUrl: fake.url, apiKey: fake.env.OPENAI_API_KEY, idleTimeoutMs: 30_000, retryDelayMs: 1 };
  const stored = (message: Message) => messageSchema.parse(JSON.parse(JSON.stringify(message)));
  const history = {
    messages: [] as Message[],
    async append(message: Message) {
      history.messages.push(stored(message));
    },
    async replace(messages: readonly Message[]) {
      history.messages = messages.map(stored);
    },
  };
  const calls: CallRecord[] = [];
  const notices: string[] = [];
  const turn = {
    id: "first",
    prompt: "Do the work.",
    model: createModel({ name: "fake-model", api, ...connection }, { log }),
    window: { size: 128_000 },
    history,
    tools: workspaceTools,
    context: await openContext(),
    instructions: SYSTEM_PROMPT,
    maxSteps: 60,
    mask: String,
    reminder: async () => "The contract and the plan.",
    mayContinue: async () => true,
    onUsage: vi.fn(async () => {}),
    onActivity: vi.fn(),
  };
  return {
    ...turn,
    fake,
    calls,
    notices,
    folder: turn.context.workspace.folder,
    results: () => history.messages.filter(({ role }) => role === "tool").map(({ text }) => text),
    run(changes = {}) {
      const { model, mask, context, onUsage, onActivity, history, window, reminder, mayContinue, ...given } = {
        ...turn,
        ...changes,
      };
      const emit = (event) => {
        if (event.type === "call") calls.push(event.call);
        if (event.type === "notice") notices.push(event.text);
        if (event.type === "activity") onActivity(event.text);
        if (event.type === "usage") return onUsage(event.usage);
      };
      const { workspace, approve, signal } = context;
      const host = { history, window, reminder, mayContinue, approve, emit };
      return maskedAgent(builtinAgent(model), { mask, maskOwn: mask, learn: async () => {} }).run(
        { ...given, workspace },
        host,
        signal,
      );
    },
  };
}

export const shells = (...commands: string[]) => ({
  calls: commands.map((command) => ({ name: "shell", args: { command } })),
});
