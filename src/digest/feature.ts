import type { Lookup } from "../commands/command.ts";
import type { Feature } from "../features/feature.ts";
import { isRelayed } from "./buttons.ts";

const digest: Lookup = {
  name: "digest",
  description: "What needs you, what is ready to merge, and what is new",
  usage: [["/digest", "what needs you, what is ready to merge, and what else has happened since the last one"]],
  isLookup: true,
  run: async (context) => (await import("./digest-command.ts")).showDigest(context),
};

const goals: Lookup = {
  name: "goals",
  description: "List your goals in all chats",
  usage: [["/goals", "this chat's goals and tasks, and in private yours in all chats"]],
  isLookup: true,
  run: async (context) => (await import("./goals-command.ts")).showGoals(context),
};

/** The lists of goals over several chats, their buttons, and the digest that comes when quiet hours end. */
export const digestFeature: Feature = {
  commands: [digest, goals],
  intercept: (incoming, desk) =>
    isRelayed(incoming) ? import("./relay.ts").then(({ relay }) => relay(incoming, desk)) : undefined,
  serve: (desk, signal) =>
    desk.settings.quietHours && import("./morning.ts").then(({ sendEachMorning }) => sendEachMorning(desk, signal)),
};
