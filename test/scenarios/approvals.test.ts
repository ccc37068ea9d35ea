import { expect, test } from "vitest";
import { clock } from "../support/clock.ts";
import { countOf, fileIn, shell } from "../support/faults.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

const ASKED = "Approval needed";
/** Risky by its text, and harmless: the push is never reached. */
const risky = (name: string) => `echo ${name} >> runs || git push`;

test.each(["telegram", "discord"] as const)("on %s, an answer is tied to its command and its goal", async (name) => {
  const { user, model, bot } = await scene(name);
  model.script("agent", shell(risky("a"), risky("a"), risky("a"), risky("b")), "Done.", shell(risky("a")));
  await user.says("/goal Ship it");

  const first = await user.hears(ASKED);
  expect(first).toMatchObject({ loud: true, buttons: ["Allow once", "Allow for this goal", "Deny"] });
  expect(first.text).toContain(risky("a"));
  const unrefreshed = { ...first };
  await user.chat.press("Allow once");
  await user.hears(ASKED);
  await until(() => first.buttons.length === 0);
  expect(first.text).toContain(risky("a"));
  await user.chat.press("Allow once", { message: unrefreshed });
  await user.hears("the button did nothing");
  await user.chat.press("Allow once", { from: "4242" });
  await user.asks("/goal status", "waiting for your approval");
  expect(fileIn(bot, "runs")).toBe("a\n");

  await user.chat.press("Allow for this goal");
  expect((await user.hears(ASKED)).text).toContain(risky("b"));
  await user.chat.press("Deny");
  await user.hears("✓ Goal achieved");
  expect(fileIn(bot, "runs")).toBe("a\na\na\n");
  expect(model.seen("agent")[1].last).toContain("the user denied it");

  await user.asks("/goal Ship it again", ASKED);
  await user.asks("/approve", "✓ Goal achieved");
  expect(fileIn(bot, "runs")).toBe("a\na\na\na\n");
});

test.each(["telegram", "discord"] as const)("on %s, a request in several parts loses its buttons too", async (name) => {
  const { user, model, restart } = await scene(name);
  model.script("agent", shell(`${"true && echo one more line of a long command\n".repeat(100)}${risky("end")}`));
  await user.says("/goal Ship it");
  const first = await user.hears(ASKED);
  const last = await user.hears(risky("end"));
  expect([first.buttons, last.buttons.length]).toEqual([[], 3]);
  const { text } = last;
  await restart("SIGTERM");
  await until(() => last.buttons.length === 0);
  expect(last.text).toBe(text);
});

test("a request holds no slot, and gives way to a message, a pause, a restart and /stop", SLOW, async () => {
  const { user, model, bot, join, restart } = await scene("telegram", {
    env: { GOALPOST_CONCURRENCY: "1" },
    processes: 1,
  });
  model.script("agent", shell(risky("a"), risky("b")), "Served meanwhile.", "Understood.");
  model.always("agent", shell(risky("c")));
  model.always("judge", '{"verdict":"continue","reason":"not shipped"}');
  await user.asks("/goal Ship it", ASKED);
  await join().asks("Anyone there?", "Served meanwhile.");

  await user.asks("Do not push that", "Your message came first, so this was not run");
  await user.hears("Understood.");
  expect(model.seen("agent")[2].text).toContain("wrote a message instead");
  expect(user.messages().filter(({ text }) => text.includes(risky("b")))).toEqual([]);

  await user.hears(ASKED);
  await user.asks("/goal pause", "⏸ Goal paused");
  await user.asks("/approve", "Nothing is waiting");
  await user.asks("/goal resume", ASKED);
  const beforeRestart = { ...user.messages().findLast(({ text }) => text.includes(ASKED)) };

  await restart();
  await user.hears("Goalpost restarted");
  await user.hears(ASKED);
  await user.chat.press("Allow once", { message: beforeRestart });
  await user.hears("the button did nothing");
  await user.asks("/stop", "⏹ Goal stopped");
  await user.asks("/approve", "Nothing is waiting");
  expect(fileIn(bot, "runs")).toBeUndefined();
});

test("silence denies, and so does `run`, where nobody can answer", SLOW, async () => {
  const env = { GOALPOST_APPROVAL_SECONDS: "1", GOALPOST_APPROVALS: "always" };
  const { user, model, bot } = await scene("telegram", { env });
  model.script("agent", shell("touch ran"), "I could not.", shell("touch ran"));
  await user.asks("Do it", "Nobody answered");
  await user.hears("I could not.");
  expect(model.requests[1].last).toContain("did not answer in time");

  await bot.stop();
  await bot.start(["run", "--goal", "-m", "Do it"]).exited;
  expect(bot.stdout).toMatch(/GOALPOST_APPROVALS=never.*not run: touch ran/);
  expect(model.requests[3].last).toContain("nobody is here to approve");
  expect(fileIn(bot, "ran")).toBeUndefined();
});

test.each(["Allow once", "Deny"])("an unanswered request blocks the goal once, and %s carries on", async (answer) => {
  const { user, model, bot, restart } = await scene("telegram", { env: { GOALPOST_APPROVAL_SECONDS: "1" } });
  clock.hurry();
  model.script("agent", shell(risky("a"), "touch later"), answer === "Deny" ? "Fine." : shell(risky("a")));
  await user.asks("/goal Ship it", ASKED);
  expect(await user.hears("⛔ Goal blocked")).toMatchObject({ loud: true, text: expect.stringContaining(risky("a")) });
  await restart("SIGTERM");
  expect([model.requests.length, fileIn(bot, "later")]).toEqual([1, undefined]);

  await user.chat.press(answer);
  await user.hears("✓ Goal achieved");
  expect(model.seen("agent")[1].last).toContain(answer === "Deny" ? "denied it" : "allowed it");
  expect(fileIn(bot, "runs")).toBe(answer === "Deny" ? undefined : "a\n");
  expect(countOf(user.messages(), ASKED)).toBe(1);
  await user.asks("/approve", "Nothing is waiting");
});
