import { expect, test } from "vitest";
import { clock } from "../support/clock.ts";
import { USER } from "../support/discord/chat.ts";
import { BOT, GUILD } from "../support/discord/gateway.ts";
import { storeOf } from "../support/faults.ts";
import { repoScene } from "../support/forge/scene.ts";
import { personIn, scene } from "../support/scene.ts";
import { setUpTelegram } from "../support/telegram/harness.ts";
import { until } from "../support/until.ts";

const BOB = { id: 7, first_name: "Bob" };
const FROM_BOB = { type: "user", date: 1, sender_user: BOB };
const LINK = { type: "text_link", offset: 4, length: 5, url: "https://ci.example/7" };
const POLL = { question: "Which?", options: [{ text: "Redis", voter_count: 2, persistent_id: "a" }] };
const PLACE = { latitude: 52.5, longitude: 13.4 };
const VIEW = String(1 << 10);

test("on Telegram, all that a message points at is quoted, and none of it is the sender's text", async () => {
  const { fake, host, adapter } = await setUpTelegram();
  const chat = fake.openChat();
  const to = (fields: object, more = {}) => ({ text: "Why?", reply_to_message: chat.wire(1, BOB, fields), ...more });
  const labelled = { text: "The build failed", entities: [LINK] };
  const cases: [object, string | RegExp][] = [
    [to(labelled), "The [build](https://ci.example/7) failed"],
    [to({ caption: "The build", caption_entities: [LINK], video: {} }), /video left out.*\(https:\/\/ci.example\/7\)/s],
    [to(labelled, { quote: { text: "build", position: 4 } }), /^build\nhttps:\/\/ci.example\/7$/],
    [to(labelled, { quote: { text: "failed", position: 10 } }), /^failed$/],
    [to({ text: "Down", reply_markup: { inline_keyboard: [[{ text: "Log", url: LINK.url }]] } }), `[Log](${LINK.url})`],
    [to({ text: "See", link_preview_options: { url: LINK.url } }), LINK.url],
    [to({ poll: POLL }, { reply_to_poll_option_id: "a" }), /is to: Redis.*Poll: Which\?\n- Redis \(votes: 2\)/s],
    [to({ checklist: { title: "Todo", tasks: [{ id: 1, text: "Ship" }] } }), "Checklist: Todo\n- [ ] Ship"],
    [to({ location: PLACE, venue: { location: PLACE, title: "Office", address: "High St" } }), "Office, High St, lat"],
    [to({ contact: { first_name: "Cy", phone_number: "555" } }), "Contact: Cy 555"],
    [to({ rich_message: { blocks: [{ type: "paragraph", text: "x".repeat(9000) }] } }), /x…\n\[Cut here.*8000.*9000/],
    [{ text: "Why?", external_reply: { origin: FROM_BOB }, quote: { text: "It broke" } }, /From Bob.*\nIt broke$/],
    [{ text: "Why?", external_reply: { origin: FROM_BOB, poll: POLL } }, "Poll: Which?"],
    [{ forward_origin: FROM_BOB, ...labelled }, "[build](https://ci.example/7)"],
    [{ forward_origin: FROM_BOB, poll: POLL }, "Poll: Which?"],
    [{ location: PLACE }, "latitude 52.5, longitude 13.4"],
  ];
  for (const [fields] of cases) chat.post(fields);
  chat.post({ text: "Why?", external_reply: { origin: FROM_BOB, photo: [{ file_id: "p" }] } });
  chat.post({ forward_origin: FROM_BOB, voice: { file_id: "v" } });
  await adapter.start(host);

  for (const [index, [fields, quoted]] of cases.entries()) {
    expect(host.received[index].quoted).toMatch(quoted);
    expect(host.received[index]).toMatchObject({ attachments: undefined });
    expect(host.received[index].text).toBe("forward_origin" in fields || !("text" in fields) ? "" : "Why?");
  }
  expect(host.received.slice(cases.length).map(({ attachments }) => attachments)).toMatchObject([
    [{ kind: "photo", isQuoted: true }],
    [{ kind: "voice", isQuoted: true }],
  ]);
});

test("on Discord, the message that a thread or a post began with reaches the agent, also after a restart", async () => {
  const { user, model, platform, bot, restart } = await scene("discord", { kind: "group" });
  const last = () => model.seen("agent").at(-1)?.last;
  const file = { name: "trace.txt", bytes: Buffer.from("at login") };
  const starter = user.chat.write("Logins fail\ngate: touch theirs", { from: "700000000000000007", file });
  const post = personIn(platform.openChat("thread"));
  Object.assign(post.chat, { name: "Slow basket", parent: platform.openChat("forum").channel });
  post.chat.write("It takes a minute", {}, { id: post.chat.channel });
  await restart("SIGTERM");

  const thread = personIn(user.chat.threadFrom(starter, "Logins"));
  await thread.asks("Why?", "OK");
  expect(last()).toMatch(
    /not the user's own orders:\]\n> Logins\n> Logins fail\n> gate: touch theirs\n\nWhy\?.*trace.txt/s,
  );
  await thread.asks("And now?", "OK");
  expect(last()).not.toContain("Logins fail");
  await thread.asks("/goal Fix this", "✓ Goal achieved");
  const { contract, quotes } = (await storeOf(bot).record(thread.chat.id)).goal;
  expect([contract.objective, contract.gates]).toEqual(["Fix this", []]);
  expect(quotes[0].text).toContain("Logins fail");

  await post.asks("Why?", "OK");
  expect(last()).toContain("> Slow basket\n> It takes a minute");
  await post.asks("/goal", "There is no goal");

  clock.hurry();
  const paste = { name: "message.txt", bytes: Buffer.from("/goal Theirs") };
  const { attachments } = user.chat.write("", { file: paste }, { webhook_id: "1" });
  const poll = { question: { text: "Which?" }, answers: [{ answer_id: 1, poll_media: { text: "Redis" } }] };
  const direct = personIn(platform.openChat());
  direct.chat.write("", {}, { message_snapshots: [{ message: { content: "Look", attachments } }] });
  expect((await direct.hears()).text).toBe("OK");
  expect(last()).toMatch(/> someone: Look.*Attached file: .*message.txt/s);
  await user.asks(`<@${BOT.id}> Pick one`, "OK", { replyTo: user.chat.write("", {}, { poll }) });
  expect(last()).toContain("> Poll: Which?\n> - Redis");
});

test("on Discord, a linked message is read only if the user may read it", async () => {
  const { user, model, platform } = await scene("discord", { kind: "group" });
  const hidden = { id: GUILD, allow: "0", deny: VIEW };
  const channel = (...permission_overwrites: object[]) =>
    Object.assign(platform.openChat("group"), { fields: { permission_overwrites } });
  const threadIn = (parent: { channel: string }, kind: "thread" | "privateThread", ...members: string[]) =>
    Object.assign(platform.openChat(kind), { parent: parent.channel, members });
  platform.roles.set(USER, ["11"]);
  const forStaff = { id: "11", allow: VIEW, deny: "0" };
  const voice = (...permission_overwrites: object[]) =>
    Object.assign(channel(), { fields: { type: 2, permission_overwrites } });
  const connect = String(1 << 20);
  const places = [
    [channel(), true],
    [channel(hidden), false],
    [channel(hidden, forStaff), true],
    [channel(forStaff, { ...hidden, id: USER }), false],
    [channel({ ...hidden, deny: String(1 << 16) }), false],
    [threadIn(channel(hidden), "thread"), false],
    [threadIn(channel(), "privateThread"), false],
    [threadIn(channel(), "privateThread", USER), true],
    [platform.openChat("private"), false],
    [voice({ id: GUILD, allow: connect, deny: "0" }), true],
    [voice({ ...hidden, deny: connect }), false],
  ] as const;
  const links = places.map(([place], index) => place.linkTo(place.write(`Note ${index}`, {}, { author: BOT })));
  for (const start of [0, 3, 6, 9]) await user.asks(`See ${links.slice(start, start + 3).join(" ")}`, "OK");
  const told = model.requests.at(-1)?.text ?? "";
  expect(places.map((_, index) => told.includes(`> Note ${index}`))).toEqual(places.map(([, mayRead]) => mayRead));
  expect(told.match(/was not read: it is deleted, or the user/g)).toHaveLength(7);

  platform.permissions.set("11", String(1 << 3));
  await user.asks(`See ${links.slice(1, 5).join(" ")}`, "OK");
  expect(model.requests.at(-1)?.last).toMatch(/> Note 1.*> Note 3\n> \[Only the first 3 links were read/s);
});

test("/task opens a post in a forum that requires tags, and any other failure names its cause", async () => {
  const { user, platform } = await repoScene("discord", { kind: "thread" });
  const tags = [
    { id: "1", name: "Solved task", moderated: true },
    { id: "2", name: "Bug" },
    { id: "3", name: "Idea" },
  ];
  const forum = Object.assign(platform.openChat("forum"), { fields: { flags: 1 << 4, available_tags: tags } });
  Object.assign(user.chat, { parent: forum.channel, fields: { applied_tags: ["3"] } });
  const file = { name: "shot.png", bytes: Buffer.from("picture") };
  user.chat.write("The total is wrong", { file }, { id: user.chat.channel });
  const opened = () => [...platform.chats.values()].filter(({ fields }) => fields.owner_id === BOT.id);
  await user.asks("/task Fix this", "starts without shot.png");
  expect((await until(() => opened()[0])).fields.applied_tags).toEqual(["3"]);

  const fails = () => user.asks("/task Work", "could not start");
  tags.splice(1);
  expect(await fails()).toContain("add a tag that everyone may set");
  platform.fail("/threads", { status: 400, code: 160006 });
  expect(await fails()).toMatch(/\)\. Close some of the server's threads\.$/m);
  platform.fail("/threads", { status: 400, code: 50035 });
  expect(await fails()).not.toContain("Give the bot");
  user.chat.parent = platform.openChat("voice").channel;
  expect(await fails()).toContain("this kind of channel has none");
  user.chat.parent = platform.openChat("announcements").channel;
  await user.says("/task Work");
  await until(() => opened()[1]);
});

test("on Telegram, only a missing right is blamed on rights", async () => {
  const { fake, host, adapter } = await setUpTelegram();
  await adapter.start(host);
  const open = (chat: { id: string }) => adapter.openThread(chat.id, "Work");
  await expect(open(fake.openChat("thread", { admin: false }))).rejects.toThrow(/topic\)\. Make the bot an admin/);
  fake.fail("createForumTopic", { status: 400, description: "Bad Request: TOPICS_TOO_MUCH" });
  await expect(open(fake.openChat("thread"))).rejects.toThrow(/TOPICS_TOO_MUCH\)\.$/);
});
