import { expect, test } from "vitest";
import { call } from "../support/fake-model.ts";
import { scene } from "../support/scene.ts";

test.each(["chat", "responses"])("an empty reply after tool results ends the turn, over %s", async (api) => {
  const { user, model } = await scene("telegram", { env: { GOALPOST_MODEL_API: api } });
  model.script("agent", call("shell", { command: "true" }), { text: "", reasoning: "Nothing to add." }, "Still here.");
  await user.asks("/goal Do it", "✓ Goal achieved");
  expect(model.seen("agent")).toHaveLength(2);
  expect(await user.asks("Hello?")).toBe("Still here.");
});
