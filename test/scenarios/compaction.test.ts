import { expect, test } from "vitest";
import { call, verdict } from "../support/fake-model.ts";
import { scratchpadIn, shell, write } from "../support/loop.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

test("a 100-turn goal in a 16k window keeps its contract and plan, though every summary omits them", SLOW, async () => {
  const { user, model } = await scene("terminal", {
    env: { GOALPOST_CONTEXT_WINDOW: "16000" },
    model: { window: 16_000 },
    files: { "big.txt": Array.from({ length: 200 }, (_, line) => `line ${line} of a long file`).join("\n") },
  });
  model.script("agent", (seen) => write(`${scratchpadIn(seen)}/PLAN.md`, "- [ ] feed the heron"));
  model.always("agent", ({ messages }) => {
    const offset = model.seen("judge").length + 1;
    return messages.at(-1)?.role === "tool" ? "Read on." : call("read_file", { path: "big.txt", offset, limit: 60 });
  });
  model.always("judge", verdict("continue", "more"));
  await user.asks("/goal:-1 Read it all\nconstraints: keep the otter dry");
  for (const turn of [25, 50, 75]) await until(() => model.seen("judge").length >= turn);
  await user.hears("⏸ Goal paused — 100/100 turns used");

  const requests = model.seen("agent").slice(1);
  expect(model.seen("summary").length).toBeGreaterThan(2);
  expect(requests).toHaveLength(199);
  const intact = requests.filter(({ text }) => text.includes("keep the otter dry") && text.includes("feed the heron"));
  expect(intact).toHaveLength(199);
});

test("a turn goes on when the real window is far smaller than the setting and tools print 2 MB", async () => {
  const { user, model } = await scene("telegram", { model: { window: 8000 } });
  const floods = ["one", "two", "three", "four"].map((word) =>
    shell(`yes ${word} | head -c 2000000; echo end-$((6*7))`),
  );
  model.script("agent", ...floods, "Survived.");
  expect(await user.asks("/goal Read the logs", /✓|⏸|⏳/)).toMatch(/✓ Goal achieved[\s\S]*1 turn ·/);

  const sizes = model.requests.map(({ raw }) => raw.length);
  expect(Math.max(...sizes)).toBeLessThan(100_000);
  expect(model.seen("agent").length).toBeGreaterThan(5);
  expect(model.seen("agent").at(-1)?.text).toContain("Objective: Read the logs");
  expect(model.seen("agent").at(-1)?.last).toContain("end-42");
});
