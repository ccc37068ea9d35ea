import { describe, expect, test } from "vitest";
import { Edit } from "../../src/chat/edit.ts";
import { emptyRecord } from "../../src/chat/record.ts";
import { features } from "../../src/features/list.ts";
import { hasWork } from "../../src/features/records.ts";
import { plainContract } from "../../src/goal/terms.ts";
import { intentOf } from "../../src/machines/hub/intent.ts";
import { place } from "../../src/machines/hub/placement.ts";
import { move } from "../../src/machines/move.ts";
import { checkedName, plainName } from "../../src/machines/names.ts";
import { randomId } from "../../src/util/text.ts";

describe("a task goes", () => {
  const machine = (name: string, { busy = 0, active = 0, slots = 4, starting = 0, ...offer } = {}) => ({
    name,
    starting,
    load: { slots, busy, waiting: 0, chats: 0, goals: { active }, counters: {} },
    offer: { agents: ["builtin"], models: ["small"], gitAccess: "host", ...offer },
  });
  const gateway = machine("gateway");

  test.each([
    ["to the emptiest by share", {}, [gateway, machine("a", { busy: 2 }), machine("b", { busy: 3, slots: 16 })], "b"],
    [
      "past one whose goals are between jobs",
      {},
      [gateway, machine("a", { active: 3 }), machine("b", { busy: 1 })],
      "b",
    ],
    ["past one that is making checkouts", {}, [gateway, machine("a", { starting: 2 }), machine("b", { busy: 1 })], "b"],
    ["to the gateway when no other has room", {}, [gateway, machine("a", { busy: 4 })], "gateway"],
    ["to the shortest queue when none has", {}, [machine("gateway", { active: 9 }), machine("a", { active: 5 })], "a"],
    ["where its model is", { model: "big" }, [gateway, machine("a"), machine("b", { models: ["big"] })], "b"],
    ["where its agent is", { agent: "codex" }, [gateway, machine("a"), machine("b", { agents: ["codex"] })], "b"],
    ["only where it can fetch and push", {}, [gateway, machine("a", { gitAccess: "other" })], "gateway"],
    ["to its own machine when pinned", { machine: "a", isPinned: true }, [gateway, machine("a", { busy: 4 })], "a"],
  ])("%s", (_, order, machines, expected) => {
    expect(place({ machine: "gateway", ...order }, machines)).toBe(expected);
  });
});

test.each(["laptop", "Laptop", "laptop.", "`laptop`", "<laptop>", "\u200elaptop\u200e", "“laptop”"])(
  "%j names laptop",
  (typed) => {
    expect(plainName(typed)).toBe("laptop");
  },
);

test.each(["gateway", "Any", "", "a b", "a:b", "../a", "a".repeat(33)])("no machine may be called %j", (name) => {
  expect(() => checkedName(name)).toThrow("--name");
});

test.each([
  ["/goal", "status"],
  ["/Goal Status", "status"],
  ["/status", "status"],
  ["/goal status page for the shop", "command"],
  ["/goal pause", "command"],
  ["/goal stop", "mistake"],
  ["/Stop.", "stop"],
  ["stop", "message"],
  ["/machine gateway", "machine"],
  ["/machine any", "command"],
  ["|/stop", "stop", true],
  ["earlier|/stop", "mistake", true],
  ["/stpo", "mistake"],
  ["/etc/hosts is broken", "message"],
  ["/Help", "lookup"],
  ["/goals", "lookup"],
])("while its machine is away, %j counts as %s", (text, kind, isButton = false) => {
  expect(intentOf({ text, isButton }, emptyRecord()).kind).toBe(kind);
});

test("a move drops what only the old disk could explain, says so, and fetches the repository first", () => {
  const repository = { address: "https://example.com/ada/shop", base: "main", path: "/old/shop" };
  const edit = new Edit({ ...emptyRecord(), owner: { machine: "old" }, folder: "shop" }, 0, randomId, String, features);
  const goal = { id: "g", contract: plainContract("Fix it"), startedBy: "7", defaultTurns: 20, attachments: [] };
  edit.apply({ type: "set", goal, turnRuns: false });
  const { record } = edit;
  const following = { kind: "followed", until: 1, nextLookAt: 1, reopened: 0, failures: 0 };
  const shipment = { state: following, pull: { url: "https://example.com/pull/1" } };
  Object.assign(record, {
    checkpoints: { start: "abc" },
    inbox: [{ id: "1", text: "Hello", isCommand: false }],
    turn: { id: "t", kind: "user", startedAt: 0, tokens: 0, message: { text: "Why?" } },
    features: { forge: { repository, works: [{ goalId: "g", repository, shipment }] } },
  });
  record.outbox[0].stepsSent = 1;

  move(edit, "new");
  const gone = { goal: undefined, turn: undefined, checkpoints: undefined, folder: undefined };
  expect(record).toMatchObject({ owner: { machine: "new" }, ...gone });
  expect(record.features.forge.works[0].shipment.state).toEqual({ kind: "left" });
  expect(record.inbox.map(({ text }) => text)).toEqual([`/repo ${repository.address}`, "Hello"]);
  expect([record.outbox[0].stepsSent, hasWork(record)]).toEqual([0, true]);
  expect(edit.posted.slice(1).join("\n")).toMatch(
    /Goal cleared.*\nIts work so far stays on `old`[\s\S]*being answered is dropped.*\nI no longer follow .*pull\/1/,
  );
});
