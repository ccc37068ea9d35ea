import { expect, test } from "vitest";
import { scene } from "../support/scene.ts";

test("a refusal by the worker or the judge pauses the goal at once, and is named", async () => {
  const { user, model } = await scene("telegram", { env: { GOALPOST_MODEL_API: "messages" } });
  const refusal = { text: "Here is how", refusal: "Not that." };
  model.script("agent", refusal).script("judge", refusal, refusal);
  expect(await user.asks("/goal Paint", "refused to go on: Not that.")).toContain("⏸");
  expect([model.seen("agent").length, model.seen("judge").length]).toEqual([1, 0]);
  expect(await user.asks("/goal resume", "the judge gave no verdict")).toMatch(/⏸.*refused to go on/s);
  expect(model.seen("agent")).toHaveLength(2);
  await user.asks("/goal resume", "✓ Goal achieved");
});
