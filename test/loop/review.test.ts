import { expect, test } from "vitest";
import { setRequest } from "../../src/chat/approvals.ts";
import { controlsFor, offerOptions } from "../../src/chat/buttons.ts";
import { needOf } from "../../src/chat/needs.ts";
import { readPress, whySpent } from "../../src/chat/presses.ts";
import { noteQuestion, openQuestion } from "../../src/chat/question.ts";
import { features } from "../../src/features/list.ts";
import { forge } from "../../src/forge/state.ts";
import { admit } from "../../src/gateway/intake.ts";
import { literal } from "../../src/util/markdown.ts";
import { NOON, setEvent } from "../goal/loop.ts";
import { ended, PureChat } from "./chat.ts";

const started = (text = "Fix it") => new PureChat().apply(setEvent(text));
const sender = { id: "1", name: "User" };
const press = (chat: PureChat, data: string) =>
  chat.edit((edit) =>
    admit(edit, { id: "press", chat: "test:1", sender, text: data, isPrivate: true, isButton: true }),
  );
const runOut = (chat: PureChat, tokens: number) =>
  chat.edit(({ record: { goal } }) =>
    Object.assign(goal, { status: "budget_limited", spent: { ...goal.spent, tokens } }),
  );

test("a goal needs its user when it stopped by itself, and since then", () => {
  const chat = started();
  expect(needOf(chat.record)).toBeUndefined();
  expect(needOf(started().apply({ type: "pause" }).record)).toBeUndefined();
  expect(needOf(started().apply({ type: "stop" }).record)).toBeUndefined();
  chat.now += 1000;
  chat.apply({ type: "failed", goalId: "first", reason: "the disk is full" });
  chat.now += 1000;
  chat.apply({ type: "add_subgoal", text: "More" });
  expect(needOf(chat.record)).toMatchObject({ kind: "paused", reason: "the disk is full", since: NOON + 1000 });
});

test("a question, a proposal and a request each come with answers that work", () => {
  const question = { kind: "question" as const, question: "Which?", options: ["A", "B"] };
  const chats = [
    started()
      .open()
      .settle(ended({ claim: question })),
    started().apply({ type: "propose", proposal: { id: "0123456789", subgoal: "More" }, isAsked: true }),
    new PureChat().edit((edit) =>
      setRequest(edit, {
        state: "open",
        id: "0123456789",
        action: "rm -r x",
        fingerprint: "x",
        at: NOON,
        until: NOON + 1,
      }),
    ),
  ];
  const shown = chats.map(({ record }) => {
    const { kind, buttons } = needOf(record);
    return [kind, ...buttons.filter(({ data }) => !whySpent({ record, features }, data)).map(({ label }) => label)];
  });
  expect(shown).toEqual([
    ["blocked", "A", "B"],
    ["proposal", "Accept", "Decline"],
    ["approval", "Allow once", "Deny"],
  ]);
});

test("Extend works once: not before its first press has run, and not when the next budget runs out", () => {
  const chat = runOut(started("Fix it\nbudget: 10k"), 10_000);
  const [{ label, data }] = controlsFor(chat.record.goal, chat.record, features);
  expect(label).toBe("Extend by 200k");
  expect(whySpent({ record: chat.record, features }, data)).toBeUndefined();
  press(chat, data);
  expect(() => press(chat, data)).toThrow("has been used");
  chat.edit(({ record }) => record.inbox.pop()).apply({ type: "extend", by: { tokens: 200_000 } });
  expect(() => press(chat, data)).toThrow("has been used");
  expect(() => press(chat, "first|/goal extend 200k")).toThrow("has been used");
  runOut(chat, 210_000);
  expect(() => press(chat, data)).toThrow("has been used");
  expect(press(chat, controlsFor(chat.record.goal, chat.record, features)[0].data).record.inbox).toHaveLength(1);
});

test("a control that does not fit the status is spent, but Stop still stops", () => {
  const chat = started().apply({ type: "pause" });
  const spent = ["/goal pause", "/goal resume", "/stop", "/revise", "/diff"].filter((command) =>
    whySpent({ record: chat.record, features }, `first|${command}`),
  );
  expect(spent).toEqual(["/goal pause", "/stop", "/revise"]);
  expect(press(chat, "first|/stop").record.inbox).toMatchObject([{ text: "/stop" }]);
});

test("a goal that is cleared while it runs is put away whole, with its clock stopped", () => {
  const chat = started();
  chat.now += 5000;
  chat.apply({ type: "clear" });
  expect(chat.record.pastGoals).toMatchObject([{ status: "cleared", endedAt: NOON + 5000, sequence: 0 }]);
  expect(chat.last.goals).toMatchObject([{ archived: { goal: { status: "aborted", spent: { timeMs: 5000 } } } }]);
});

test("No new failures works only while there is something to excuse", () => {
  const record = structuredClone(started("Fix it\ngate: npm test").record);
  const { goal } = record;
  const isSpent = () => whySpent({ record, features }, "first|/excuse") !== undefined;
  goal.atStart = [{ command: "npm test", exitCode: 1, tests: { ran: 2, failed: 1 }, failing: ["old"] }];
  expect(isSpent()).toBe(false);
  goal.status = "complete";
  expect(isSpent()).toBe(true);
  goal.status = "active";
  goal.contract.gates[0].oldFailures = ["old"];
  expect(isSpent()).toBe(true);
});

test("an option loses its bold marks on a button, and nothing that could be part of a command", () => {
  const commands = ["rm *a* **/*.o src/**", "Run `echo **a**`", "2**3**4"];
  const { buttons, list } = offerOptions(
    { record: structuredClone(started().record), newId: () => "id" },
    { question: "Which?", options: ["**Keep** it", ...commands, "**Delete `*.log`** and all that is older"] },
  );
  const long = "1: Delete `*.log` and all that is older";
  expect(buttons.map(({ label }) => label)).toEqual(["Keep it", ...commands, long]);
  expect(list).toBe(literal(long));
});

test("without a goal, a question about an approval shows its command as it is", () => {
  const claim = { kind: "question" as const, question: "May I run rm *a* ?", options: [], isApproval: true };
  const { record, now } = new PureChat().edit((edit) => noteQuestion(edit, claim));
  expect(openQuestion(record, now).reason).toBe("May I run rm \\*a\\* ?");
});

test("Open PR is spent for another result than the listed one, a request taken over, and merged work", () => {
  const record = structuredClone(started().record);
  Object.assign(record.goal, { status: "complete", changes: { files: 1 } });
  const pushed = (goalId: string) => ({
    goalId,
    result: { commit: "0123456789abcdef", tree: "tree" },
    shipment: { source: "tree", state: { kind: "pushed" }, pull: { url: "https://example.com/pull/1" } },
  });
  const works = [pushed("first")];
  Object.assign(forge.in({ record }), { repository: {}, works });
  const why = (text: string) => whySpent({ record, features }, `first|${text}`);
  const isOffered = () => controlsFor(record.goal, record, features).some(({ label }) => label === "Open PR");
  expect([why("/ship"), why("/ship|0123456789"), isOffered()]).toEqual([undefined, undefined, true]);
  expect(() => readPress({ record, features }, "first|/ship|9999999999")).toThrow("has changed since");

  works.push(pushed("later"));
  expect([why("/ship"), why("/merge"), isOffered()]).toEqual([expect.stringMatching("taken over"), undefined, false]);
  works[1].shipment.state.kind = "merged";
  for (const text of ["/ship", "/merge 0123456789"]) expect(why(text)).toContain("merged already");
  works[0].result.tree = "revised";
  expect(why("/ship")).toBeUndefined();
});
