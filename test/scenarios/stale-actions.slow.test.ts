import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, verdict } from "../support/fake-model.ts";
import { repoScene } from "../support/forge/scene.ts";
import { shell } from "../support/loop.ts";
import { held, scene } from "../support/scene.ts";
import { until } from "../support/until.ts";
import { clientOf, HTTP_ENV } from "../support/web.ts";

const asking = (question: string, ...options: string[]) => call("ask_user", { question, options });

test.each(["telegram", "discord"] as const)("options and changes keep to their subject on %s", async (platform) => {
  const { user, model, bot, restart } = await scene(platform, { env: HTTP_ENV });
  let api = await clientOf(bot);
  const labels = async () =>
    (await api.json(`/${user.chat.id}`)).body.need.buttons.map(({ label }: { label: string }) => label);
  model.script("agent", asking("Delete the old table?", "Yes, delete", "No, keep"), asking("Which colour?", "Teal"));
  await user.says("/goal Tidy up");
  const first = await user.hears("Delete the old table?");
  const lagging = { ...first, buttons: [...first.buttons] };
  await user.asks("/goal resume", "Which colour?");
  expect(await labels()).toEqual(["Teal"]);
  await until(() => first.buttons.length === 0, "the first question's options to leave");
  await user.chat.press("Yes, delete", { message: lagging });
  await user.hears("out of date");

  await user.asks("/goal edit verify: it is tidy", "Goal edited");
  await restart("SIGTERM");
  api = await clientOf(bot);
  expect(await labels()).toEqual(["Teal"]);
  await user.asks("/goal pause", "paused");
  model.script("agent", "Done, I think.").script("judge", verdict("blocked", "Which shed is meant?"));
  await user.asks("/goal resume", "Which shed is meant?");
  expect(await labels()).toEqual([]);
  await user.asks("/goal resume", "Goal achieved");

  await user.chat.press("Request changes");
  await user.hears("What must change?");
  const second = held("Painted.");
  model.script("agent", second.step);
  await api.post(user.chat.id, "/goal Paint the shed");
  await second.asked();
  await user.asks("Keep the old table", /meant for the earlier goal "Tidy up".*now "Paint the shed"/);
  second.release();
  await user.hears("Goal achieved");
  const seen = model.seen("agent").map(({ text }) => text);
  expect(seen.filter((text) => /Keep the old table|\nYes, delete/.test(text))).toEqual([]);
});

test("a goal in another place drops nothing until it can start, and can be cancelled", async () => {
  const { bot, model, github, bob, restart } = await repoScene("telegram", { env: HTTP_ENV });
  let api = await clientOf(bot);
  for (const folder of ["old", "busy"]) mkdirSync(join(bot.workspace, folder));
  model.script("judge", verdict("continue", "more"));
  await api.post("a", { text: "/goal Go round\nturns: 1", place: { folder: "old" }, goal: null });
  await api.reaches("a", "paused");
  await api.post("a", "/goal next Then this");
  const holding = held("Held.");
  model.script("agent", holding.step).always("agent", { hang: true });
  await api.post("other", { text: "/goal Hold the folder", place: { folder: "busy" } });
  await holding.asked();
  const standing = async () => {
    const { goal, queued, folder, repository, earlier } = (await api.json("/a")).body;
    return { id: goal.id, objective: goal.objective, status: goal.status, queued, folder, repository, earlier };
  };
  const before = await standing();
  expect(before).toMatchObject({ status: "paused", queued: ["Then this"], folder: "old" });
  const replacing = { text: "/goal Something else", goal: before.id, place: { repository: "ada/shop" } };
  const mistakes: [object, RegExp][] = [
    [{ place: { repository: "ada/shpo" } }, /Check the address/],
    [{ text: "/goal Something else\nbudget: lots" }, /lots/],
    [{ text: "/goal Something else\nskills: none-such" }, /no skill named/],
    [{ place: { folder: "missing" } }, /no folder/],
    [{ place: { folder: "busy" } }, /Another goal is running in this folder/],
    [{ files: [{ id: "1767225600000-9f86d081884c7d65", name: "a.txt" }] }, /Attach it again/],
    [{ goal: null }, /meant for a chat without a goal/],
    [{ goal: "0123456789" }, /meant for another goal/],
    [{ text: "/goal clear" }, /Only \/goal with an objective/],
    [{ text: "Hello", place: undefined }, /Only a command/],
  ];
  for (const [mistake, error] of mistakes) {
    expect((await api.post("a", { ...replacing, ...mistake })).body.error).toMatch(error);
    expect(await standing()).toEqual(before);
  }

  await api.post("other", "/stop");

  const stateOf = async (id: string) => (await api.json(`/a/messages/${id}`)).body;
  const cancel = (id: string) => api.json(`/a/messages/${id}`, { method: "DELETE" });
  const startSlowly = async (id: string) => {
    github.delay = () => new Promise(() => {});
    void api.post("a", { ...replacing, id }).catch(() => {});
    await until(async () => (await stateOf(id)).progress);
  };
  await startSlowly("slow");
  await restart("SIGTERM");
  api = await clientOf(bot);
  await cancel("slow");
  await until(async () => (await stateOf("slow")).outcome === "cancelled");
  await startSlowly("stopped");
  await api.post("a", "/stop");
  expect((await stateOf("stopped")).replies).toEqual(["/goal was cancelled by /stop."]);
  github.delay = undefined;
  await cancel("overtaken");
  expect((await api.post("a", { ...replacing, id: "overtaken" })).body.outcome).toBe("duplicate");
  expect([(await stateOf("overtaken")).outcome, await standing()]).toEqual(["cancelled", before]);

  await api.post("a", { ...replacing, place: { folder: "old" } });
  expect(await standing()).toMatchObject({ objective: "Something else", queued: ["Then this"], folder: "old" });
  await api.post("a", "/stop");
  model.script("agent", shell("touch here.txt"));
  await api.post("a", { ...replacing, goal: (await standing()).id, id: "last" });
  await cancel("last");
  expect((await stateOf("last")).outcome).toBe("done");
  expect(await standing()).toMatchObject({ status: "active", queued: [], folder: "shop-2", earlier: { length: 2 } });
  await until(() => existsSync(join(bot.workspace, "shop-2/here.txt")));

  await api.post("a", "/stop");
  bob.push({ "next.txt": "next\n" }, "next");
  const onBranch = { text: "/goal Go on there", place: { repository: "ada/shop@next" } };
  expect((await api.post("a", { ...onBranch, text: `${onBranch.text}\nskills: none-such` })).status).toBe(400);
  expect(existsSync(join(bot.workspace, "shop-2/here.txt"))).toBe(true);
  await api.post("a", onBranch);
  expect(await standing()).toMatchObject({ objective: "Go on there", folder: "shop-3" });
  expect(existsSync(join(bot.workspace, "shop-3/next.txt"))).toBe(true);
});

test("a press that waits behind a slow command does not reach the next goal", async () => {
  const { bot, model, github } = await repoScene("telegram", { env: HTTP_ENV });
  const api = await clientOf(bot);
  await api.post("a", "/goal First");
  const { controls } = await api.reaches("a", "complete");
  const cloning = held(undefined);
  github.delay = cloning.step;
  model.always("agent", { hang: true });
  const started = api.post("a", { text: "/goal Second", place: { repository: "ada/shop" } });
  await cloning.asked();
  const pressed = api.post("a", { button: controls.find(({ typed }: { typed: string }) => typed === "/revise").data });
  await until(async () => (await api.json("/a")).body.commands === 2);
  cloning.release();
  await started;
  expect(await pressed).toMatchObject({ status: 409, body: { error: expect.stringContaining("the earlier goal") } });
});
