import { expect, test } from "vitest";
import { call } from "../support/fake-model.ts";
import { goalScene } from "../support/forge/scene.ts";
import { shipped } from "../support/forge/shipped.ts";
import { shell, toolResults, updateGoal } from "../support/loop.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";

const remember = (note: string) => call("remember", { note });

test("a note reaches the agent and the judge of later goals, in other chats of the repository too", SLOW, async () => {
  const { user, model, join, goal, restart } = await goalScene();
  await goal("Write one", "touch one");
  await user.asks("/project note: no semicolons\nnote: money is in cents", "Note 2: money is in cents");
  await restart("SIGTERM");
  const from = model.requests.length;
  await goal("Write two", "touch two");
  for (const role of ["agent", "judge"])
    expect(model.requests.slice(from).find((seen) => seen.role === role)?.text).toContain("respect: no semicolons");

  const other = join("group");
  await other.asks("/repo ada/shop", "Cloned");
  expect(await other.asks("/project remove note 1")).toBe("Removed the note: no semicolons\nNote 1: money is in cents");
  await other.asks("/goal Write three", "✓ Goal achieved");
  expect(model.seen("judge").at(-1)?.last).toContain("money is in cents");
  expect(model.seen("judge").at(-1)?.last).not.toContain("semicolons");
  expect(await user.asks("/project notes")).toBe("Note 1: money is in cents");
});

test("the agent only proposes a note, and one tap saves it", async () => {
  const { user, model } = await scene();
  model.script("agent", remember("No semicolons"), "I will.", remember("no semicolons."), "I know.");
  await user.asks("Remember: no semicolons", "Remember this for the project?\nNo semicolons");
  await user.hears("I will.");
  expect(await user.asks("/project notes")).toContain("no notes");
  await user.chat.press("Save note");
  await user.hears("Saved: No semicolons");
  expect(await user.asks("/project save")).toContain("No such note is proposed");

  await user.asks("I said: no semicolons", "I know.");
  expect(model.requests[2].last).toContain("respect: No semicolons");
  expect(toolResults(model.requests[3]).at(-1)).toContain("has that note already");
  expect(await user.asks("/project clear")).toContain("The notes stay");
  expect(await user.asks("/project remove note 7")).toContain("There is no note 7");
  expect(await user.asks("/project clear notes")).toBe("Removed 1 note.\nNote 1: No semicolons");
});

test("a review's lasting rule is offered to the user without a sound", SLOW, async () => {
  const { user, model, comment, buzzes } = await shipped();
  model.script("agent", remember("Totals end in a newline"), shell("echo >> total.txt"), "Added.");
  comment("ada", "Remember: totals always end in an empty line.");
  await user.hears("Remember this for the project?");
  await user.hears("Updated the pull request");
  expect(buzzes().join()).not.toContain("Remember this");
  await user.chat.press("Save note");
  await user.hears("The project has 1 note");
});

test("an accepted gate takes the place of the one that it replaces, and the goal goes on", async () => {
  const { user, model } = await scene();
  const replace = (old: string) => updateGoal("edit", { gate: "test -e unit", replaces_gate: old });
  model.script("agent", replace("make"), replace("test -e all"), shell("touch unit"), "The rest needs a network.");
  const proposal = await user.asks("/goal Pass the tests\ngate: test -e all", "proposes");
  expect(proposal).toContain("Replace the gate test -e all with this one");
  expect(toolResults(model.requests[1])[0]).toContain("has no gate make");
  await user.hears("⏸ Goal paused");
  await user.chat.press("Accept");
  const receipt = await user.hears("✓ Goal achieved");
  expect(receipt.text).toContain("Gate test -e unit: exit 0");
  expect(receipt.text).not.toContain("Gate test -e all");
});
