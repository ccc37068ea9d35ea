import { expect, onTestFinished, test } from "vitest";
import { installedAgents } from "../../src/agent/acp/index.ts";
import { type AgentEvent, freshHistory } from "../../src/agent/agent.ts";
import { workspaceTools } from "../../src/agent/tools/index.ts";
import { fakeAgent } from "../support/acp/settings.ts";
import { FakeModel, type Step } from "../support/fake-model.ts";
import { temporaryFolder } from "./folders.ts";
import { openContext, shells } from "./setup.ts";

/** Returns a function that runs the next turn of one conversation with the fake agent, through the real client. */
async function conversation(quirks: string) {
  const model = await FakeModel.start();
  onTestFinished(() => model.close());
  const { GOALPOST_AGENT_COMMAND: command, FAKE_MODEL_URL, FAKE_MODEL_KEY, FAKE_QUIRKS } = fakeAgent(quirks)(model);
  const variables = { FAKE_MODEL_URL, FAKE_MODEL_KEY, FAKE_QUIRKS };
  const agent = installedAgents(1)({ name: "acp", command, state: temporaryFolder(), variables, silenceMs: 60_000 });
  const { workspace, signal, approve } = await openContext();
  const host = { history: freshHistory(), window: { size: Infinity }, approve, mayContinue: async () => true };
  let turns = 0;
  return async (...steps: Step[]) => {
    model.script("agent", ...steps);
    const events: AgentEvent[] = [];
    const id = `Request ${++turns}`;
    const { ending, reply } = await agent.run(
      { id, prompt: id, instructions: "The instructions.", workspace, tools: workspaceTools, maxSteps: 3 },
      { ...host, reminder: async () => "", emit: (event) => void events.push(event) },
      signal,
    );
    const calls = events.flatMap((event) => (event.type === "call" ? event.call.summary : []));
    const cost = events.reduce((sum, event) => sum + ((event.type === "usage" && event.usage.cost) || 0), 0);
    return { ending, reply, calls, cost };
  };
}

test.each(["late-replay", "replay-at-prompt"])("with %s, nothing of an old turn lands in the new", async (quirks) => {
  const turn = await conversation(`plain,${quirks}`);
  await turn(shells("echo 1", "echo 2"), "OLD-ANSWER");
  expect(await turn(shells("echo 3"), "NEW-ANSWER")).toEqual({
    ending: "finished",
    reply: "NEW-ANSWER",
    calls: ["echo 3"],
    cost: 0,
  });
});

test("what follows end_turn counts for that turn, but nothing new is allowed", async () => {
  const turn = await conversation("late-end");
  expect(await turn("<think>Hm.</think>Late words.")).toEqual({
    ending: "finished",
    reply: "Late words.",
    calls: ["told late, cancelled"],
    cost: 0.25,
  });
});

test("a refusal is named, and the next prompt repeats the instructions that the agent forgot with it", async () => {
  const turn = await conversation("");
  await expect(turn({ text: "Not that.", finish: "refusal" })).rejects.toThrow(/refused to go on.*"Not that."/);
  expect((await turn(({ last }) => last)).reply).toContain("The instructions.");
});
