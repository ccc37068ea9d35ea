import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { join } from "node:path";
import { KeyvSqlite } from "@keyv/sqlite";
import { expect, onTestFinished, test, vi } from "vitest";
import { Bot } from "../support/bot.ts";
import { clock } from "../support/clock.ts";
import { call, verdict } from "../support/fake-model.ts";
import { held } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";
import { clientOf, HTTP_ENV, TOKEN, webScene } from "../support/web.ts";

// One of these stores hundreds of messages.
vi.setConfig({ testTimeout: 180_000 });

const idsOf = (events: { id: number }[]) => events.map(({ id }) => id);
const counting = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, index) => from + index);

test("a goal is set, followed and read back, also after a restart that loads no chat", async () => {
  const { api, model, bot, start } = await webScene();
  const { key } = model.options;
  const usage = { input: 900, output: 100 };
  const first = held({ ...call("shell", { command: `echo one ${key} > a.txt` }), usage });
  model.script(
    "agent",
    first.step,
    { text: `Wrote ${key}.`, usage },
    call("shell", { command: "touch b.txt" }),
    "Both.",
  );
  model.script("judge", verdict("done", "both exist"));
  const live = await api.stream("demo");

  expect((await api.json("/demo/goal")).status).toBe(404);
  expect(await api.post("demo", "/goal:500k Write two files\ngate: cat a.txt b.txt")).toMatchObject({
    status: 200,
    body: { outcome: "done", replies: [expect.stringContaining("⊙ Goal set")] },
  });
  expect(await api.post("web:demo", "/goal Another")).toMatchObject({
    status: 409,
    body: { error: expect.stringContaining("/stop") },
  });
  expect(await api.metric('goalpost_goals{status="active"}')).toBe(1);
  const joinedLate = await api.stream("demo", 1);
  const onlyNew = await api.stream("demo");
  first.release();
  const goal = await api.reaches("demo", "complete");
  expect(goal).toMatchObject({ objective: "Write two files", budget: 500_000, rounds: 2 });
  expect(await api.metric("goalpost_tokens_total")).toBe(goal.used);

  for (const { events } of [live, joinedLate, onlyNew]) await until(() => events.at(-1)?.type === "goal_finished");
  expect(live.events.map(({ type }) => type).filter((type) => type.startsWith("goal_"))).toEqual([
    "goal_started",
    "goal_round",
    "goal_round",
    "goal_finished",
  ]);
  expect(idsOf(live.events)).toEqual(counting(1, live.events.length));
  expect(joinedLate.events).toEqual(live.events.slice(1));
  expect(onlyNew.events).toEqual(live.events.slice(live.events.findIndex(({ data }) => /\/stop/.test(data.text)) + 1));

  expect(await bot.stop()).toBe(0);
  await live.ended;
  await start();
  const again = await clientOf(bot);
  const replay = await again.stream("demo", 3);
  await until(() => replay.events.length === live.events.length - 3);
  expect(replay.events).toEqual(live.events.slice(3));
  const newest = (await again.json("/demo/trace?limit=1")).body;
  expect(newest).toMatchObject({ turns: [{ turn: 2, verdict: { verdict: "done" } }], next: 1 });
  expect((await again.json(`/demo/trace?before=${newest.next}`)).body).toMatchObject({
    turns: [{ sequence: 0, turn: 1, tokens: 2000, calls: [{ tool: "shell" }], gates: [{ exitCode: 1 }] }],
    next: null,
  });
  expect((await again.json("/demo/trace/0/diff")).body.diff).toContain("+one [secret]");
  expect(JSON.stringify([goal, live.events, await again.json("/demo/trace")])).not.toContain(key);
  expect((await again.json("/demo/trace/7/diff")).status).toBe(404);
  expect((await again.json("")).body).toEqual({ sessions: [{ id: "web:demo", goal }], total: 1, next: null });
  expect(await again.metric("goalpost_chats_in_memory")).toBe(0);
});

test("the list is paged and follows changes, and a Telegram goal can be steered", async () => {
  const { api, model, user } = await webScene();
  const listed = async (query = "") => (await api.json(query)).body.sessions.map(({ id }) => id);
  expect(await listed()).toEqual([]);
  model.script("agent", { hang: true });
  const telegram = user.chat.id;
  await user.asks("/goal Take long");
  await until(() => model.requests.length);
  for (const chat of ["a", "b"]) {
    await api.post(chat, "/goal Be quick");
    await api.reaches(chat, "complete");
  }
  expect(await listed()).toEqual([telegram, "web:b", "web:a"]);
  expect((await api.json("?limit=2")).body).toMatchObject({ total: 3, next: 2 });
  expect(await listed("?offset=2")).toEqual(["web:a"]);
  await api.post("b", "/goal clear");
  expect((await api.json("")).body.total).toBe(2);

  const pause = (await api.json(`/${telegram}/goal`)).body.controls.find(({ label }) => label === "Pause");
  expect((await api.post("a", { button: pause.data })).status).toBe(400);
  expect((await api.post(telegram, { button: pause.data })).status).toBe(200);
  await user.hears("⏸ Goal paused");
  expect((await api.post("a", "Thank you")).status).toBe(202);
});

test("all but the health and the dashboard needs the token, and bad input is named", async () => {
  const { api, bot, model } = await webScene();
  const status = async (path: string, init?: RequestInit) => (await fetch(api.url + path, init)).status;
  const paths = [
    "",
    "/a/goal",
    "/a/trace",
    "/a/trace/0/diff",
    "/a/events",
    "/a",
    "/a/folders",
    "/a/goals/b",
    `?token=${encodeURIComponent(TOKEN)}`,
  ];
  for (const path of [...paths.map((end) => `/api/sessions${end}`), "/api/commands", "/api/chats", "/metrics"]) {
    expect([path, await status(path)]).toEqual([path, 401]);
  }
  for (const authorization of [TOKEN, "Bearer", `Bearer ${TOKEN}x`, `Basic ${TOKEN}`]) {
    const init = { method: "POST", headers: { authorization }, body: '{"text": "Hello"}' };
    expect(await status("/api/sessions/a/messages", init)).toBe(401);
  }
  expect(await status("/app.js")).toBe(200);
  expect((await fetch(api.url)).headers.get("content-security-policy")).toContain("default-src 'none'");
  expect((await api.raw("/package.json")).status).toBe(404);

  const refusals = [
    [() => api.json("/a/messages", { method: "POST", body: "{" }), 400, "must be JSON"],
    [() => api.post("a", { text: 5 }), 400, "must be JSON"],
    [() => api.post("a", " "), 400, "empty"],
    [() => api.post("a", "/goal:lots Do it"), 400, "lots"],
    [() => api.post("a%2Fb", "Hello"), 400, "letters"],
    [() => api.post("a".repeat(65), "Hello"), 400, "letters"],
    [() => api.post("telegram:404", "Hello"), 404, "no chat"],
    [() => api.json("?limit=0"), 400, "limit"],
    [() => api.json("/a/trace?before=x"), 400, "before"],
    [() => api.json("/a/events", { headers: { "last-event-id": "x" } }), 400, "Last-Event-ID"],
    [() => api.post("a", "x".repeat(270_000)), 413, "bytes"],
  ] as const;
  for (const [ask, status, words] of refusals) {
    expect(await ask()).toMatchObject({ status, body: { error: expect.stringContaining(words) } });
  }
  expect(model.requests).toEqual([]);
  expect(bot.output).not.toContain(TOKEN);
});

test("the health follows the store and the adapters, and a message that is not stored gets 503", async () => {
  const { api, bot, platform, user } = await webScene();
  clock.hurry();
  const reports = (status: number, checks: object) =>
    until(async () => {
      const response = await fetch(`${api.url}/healthz`);
      const expected = JSON.stringify({ ok: status === 200, checks });
      return (await response.text()) === expected && response.status === status;
    }, JSON.stringify(checks));
  await reports(200, { store: true, telegram: true, web: true });

  const database = new KeyvSqlite({ uri: `sqlite://${join(bot.dataDir, "goalpost.db")}`, busyTimeout: 10_000 });
  onTestFinished(() => database.disconnect());
  await database.query("CREATE TRIGGER broken BEFORE INSERT ON keyv BEGIN SELECT RAISE(ABORT, 'disk full'); END");
  expect((await api.post("a", "/help")).status).toBe(503);
  await reports(503, { store: false, telegram: true, web: true });
  await database.query("DROP TRIGGER broken");
  expect((await api.post("a", "/help")).status).toBe(200);

  platform.fault = (method) => (method === "getUpdates" ? { status: 502 } : undefined);
  await user.says("/help");
  await reports(503, { store: true, telegram: false, web: true });
  expect(await api.metric('goalpost_adapter_up{platform="telegram"}')).toBe(0);
});

test("streams are limited, and a reader that stalls is told what it missed", SLOW, async () => {
  const { api } = await webScene();
  const streams = await Promise.all(counting(1, 64).map(() => api.stream("a")));
  expect(new Set(streams.map(({ response }) => response.status))).toEqual(new Set([200]));
  expect((await api.json("/a/events")).status).toBe(429);
  for (const { close } of streams) close();
  await until(async () => (await api.metric("goalpost_event_streams")) === 0);

  const request = get(`${api.url}/api/sessions/a/events`, { headers: { authorization: `Bearer ${TOKEN}` } });
  const [response] = (await once(request, "response")) as [IncomingMessage];
  // More bytes than the sockets hold, then more events than the log keeps. Each command makes two.
  for (const _ of counting(1, 80)) await api.post("a", `/nothing ${"\u0001".repeat(39_000)}`);
  for (const _ of counting(1, 10)) await Promise.all(counting(1, 25).map(() => api.post("a", "/nothing")));
  let text = "";
  for await (const chunk of response.setEncoding("utf8")) {
    text += chunk.replaceAll("\\u0001", "");
    if (/id: 660\n.*\n.*\n/.test(text)) break;
  }
  const ids = [...text.matchAll(/^id: (\d+)\nevent: message/gm)].map(([, id]) => Number(id));
  const missed = Number(/event: gap\ndata: {"missed":(\d+)}/.exec(text)?.[1]);
  expect(ids).toEqual([...counting(1, 160 - missed), ...counting(161, 660)]);
  expect(missed).toBeGreaterThan(0);
});

test("PORT with a token is a gateway, and a port in use is refused even beside a bot", SLOW, async () => {
  const { model, platform } = await webScene();
  const start = (env: Record<string, string>) => {
    const bot = new Bot({ ...model.env, ...HTTP_ENV, ...env }).start();
    onTestFinished(() => bot.close());
    return bot;
  };
  const api = await clientOf(start({}));
  await api.post("demo", "/goal Say hello");
  await api.reaches("demo", "complete");

  const { port } = new URL(api.url);
  const second = start({ ...platform.env, PORT: port });
  expect(await second.exited).toBe(2);
  expect(second.stderr).toContain(`Port ${port} is in use`);
});

test("files go both ways with the token only, and a stopped goal's work outlasts it", SLOW, async () => {
  const { api, model, bot, restart } = await webScene({ GOALPOST_APPROVALS: "always" }, { processes: 1 });
  const upload = async (body: string | Buffer) => {
    const response = await api.raw("/api/uploads", { method: "POST", body });
    return { status: response.status, ...((await response.json()) as { id?: string }) };
  };
  expect([await upload(""), await upload(Buffer.alloc(20 * 1024 * 1024 + 1))]).toMatchObject([
    { status: 400 },
    { status: 413 },
  ]);
  for (const id of ["../goalpost.db", "1700000000000-0123456789abcdef"])
    expect((await api.post("a", { text: "", files: [{ id, name: "x" }] })).body.error).toContain("Attach it again");

  const files = [{ id: (await upload("<script>alert(1)</script>")).id, name: "../page.html" }];
  const sendBack = ({ last }) => call("send_file", { path: /\/\S+page\.html/.exec(last)?.[0] });
  model.script("agent", sendBack, call("shell", { command: "echo half > half.txt" })).always("agent", { hang: true });
  const { events } = await api.stream("a");
  const goal = { id: "once", text: "/goal Send it back", files };
  expect((await api.post("a", goal)).body.outcome).toBe("done");
  expect(await api.post("a", goal)).toEqual({ status: 200, body: { outcome: "duplicate", replies: [] } });
  const { fileId } = (await until(() => events.find(({ data }) => data.file === "page.html"))).data;
  const served = await api.raw(`/api/sessions/a/files/${fileId}`);
  expect(Object.fromEntries(served.headers)).toMatchObject({
    "content-type": "application/octet-stream",
    "content-disposition": "attachment",
    "x-content-type-options": "nosniff",
  });
  expect(await served.text()).toBe("<script>alert(1)</script>");
  expect((await fetch(served.url)).status).toBe(401);
  for (const name of ["..%2F..%2F..%2Fgoalpost.db", "a%2F..", "a%00", "x".repeat(300)])
    expect((await api.json(`/a/files/${name}`)).status).toBe(404);

  await until(async () => (await api.json("/a")).body.need);
  await api.post("a", "/approve");
  await until(() => model.seen("agent").length === 3);
  await api.post("a", "/stop");
  const { id } = (await api.json("/a/goal")).body;
  const [stopped] = (await api.json("/a/trace")).body.turns;
  expect([stopped.ending, stopped.turn, stopped.number]).toEqual(["stopped", 1, undefined]);
  model.script("agent", call("shell", { command: "echo never" }));
  await api.post("a", "/goal Another");
  await until(async () => (await api.json("/a")).body.need);
  const { before, after, files: changed } = (await api.json(`/a/goals/${id}/changes`)).body;
  expect(changed).toMatchObject([{ path: "half.txt", kind: "added", added: 1, removed: 0 }]);
  const diff = (query: string) => api.json(`/a/goals/${id}/diff?${query}`);
  expect((await diff(`before=${before}&after=${after}&path=half.txt`)).body.diff).toContain("+half");
  const wrong = [
    `before=--help&after=${after}`,
    `before=${before}&after=${after}&path=../x`,
    `before=${"0".repeat(40)}&after=${after}`,
  ];
  expect((await Promise.all(wrong.map(diff))).map(({ status }) => status)).toEqual([400, 400, 404]);

  // A request dies with its process, so it must not stay on show.
  await restart();
  const again = await clientOf(bot);
  await until(async () => !(await again.json("/a")).body.need);
});
