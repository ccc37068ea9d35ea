import { expect, test } from "vitest";
import { repoScene } from "../support/forge/scene.ts";
import { held } from "../support/scene.ts";

test("each command that takes a goal says what it has made of the user's own words", async () => {
  const { user, model } = await repoScene("telegram");
  expect(await user.asks("/schedule every night at 11 except weekends Tidy up. Stop after 2 hours.", "is set")).toMatch(
    /set: Tidy up\..*\nIt runs on weekdays at 23:00\.\nNext run: .*23:00.*stop after 2 hours.* as .?time: 2h/s,
  );
  await user.asks("/schedule daily at 9am until Friday Tidy up", 'I cannot read "until friday"');

  model.script("agent", held("Done.").step);
  expect(await user.asks("/goal Tidy up. Keep to a token budget of 80K tokens.\nteste: npm test", "Goal set")).toMatch(
    /Gate 1: .?npm test.*Limits: \d+ turns, 80k tokens/s,
  );
  await user.asks("/goal next Tidy more. Don't spend more than $3", "A cost limit needs prices");
  await user.asks("/goal edit 5 turns", "would replace the objective");
  expect(await user.asks("/goal edit at most 5 turns", "Goal edited")).toMatch(/Tidy up.*Limits: 5 turns, 80k tokens/s);
  expect(await user.asks("/goal next Make the poller stop after 2 hours", "Queued")).toContain("is only text");
  expect(await user.asks("/task Sort the list, at most 3 turns", "Preparing")).toMatch(/as .?turns: 3/);
});
