import { numberToRemove } from "../commands/arguments.ts";
import type { Command, CommandContext, Outcome } from "../commands/command.ts";
import { checkTerms } from "../commands/goal/prepare.ts";
import { repositoryAt, repositoryOf } from "../forge/state.ts";
import { parseContract } from "../goal/contract/index.ts";
import { warnOfStrayTerms } from "../goal/contract/stray-terms.ts";
import { nameOf } from "../goal/rules/queue.ts";
import { Conflict, Refusal } from "../util/errors.ts";
import { code } from "../util/markdown.ts";
import { randomId } from "../util/text.ts";
import { type Schedule, scheduleIn, tasks } from "./state.ts";

const MAX_SCHEDULES = 10;

export const schedule: Command = {
  name: "schedule",
  description: "Run a goal again and again, or list the schedules",
  argument: {
    description: "A time such as daily 03:00, then the goal; or remove or run with a number",
    suggestions: ["daily 03:00", "weekdays 09:00", "every 6h", "remove", "run"],
  },
  usage: [
    ["/schedule <when> <text>", "daily 03:00, weekdays 09:00, every 6h or a cron line"],
    ["/schedule [remove|run <n>]", "list them, drop one, or run one now"],
  ],
  async run(context) {
    const { chat, argument } = context;
    const { schedules } = tasks.of(chat.record);
    const { describeTime } = await import("./when/next-run.ts");
    const describe = ({ when, goal, nextAt }: Schedule, index: number): string =>
      `${index + 1}. ${code(when)} ${nameOf(goal)} — ${nextAt ? `next on ${describeTime(nextAt, chat.settings.timeZone)}` : "suspended"}`;
    if (/^(list|show)?$/i.test(argument))
      return (
        schedules.map(describe).join("\n") ||
        "No schedule is set. Set one as in /schedule daily 03:00 Keep the tests passing"
      );
    if (/^(run|remove|delete|drop|rm|clear)$/i.test(argument))
      throw new Refusal("Name one number, as in /schedule remove 1 or /schedule run 1.");
    const toRun = /^run\s+#?(\d+)$/i.exec(argument)?.[1];
    const number = toRun ? Number(toRun) : numberToRemove(argument, "/schedule");
    if (number === undefined) return add(context);
    const chosen = schedules[number - 1];
    if (!chosen) throw new Refusal(`There is no schedule ${number}. See the numbers with /schedule.`);
    if (toRun) return runNow(context, chosen);
    return (edit) => {
      tasks.in(edit).schedules = tasks.of(edit.record).schedules.filter(({ id }) => id !== chosen.id);
      edit.post(`Removed the schedule: ${nameOf(chosen.goal)}`);
    };
  },
};

async function add(context: CommandContext): Promise<Outcome> {
  const { chat, argument, entry } = context;
  const { timeZone, maxTurns } = chat.settings;
  if (!chat.setup().isServer)
    throw new Refusal("A schedule needs a Goalpost that keeps running. Set it in a chat of goalpost start.");
  if (tasks.of(chat.record).schedules.length >= MAX_SCHEDULES)
    throw new Refusal(`A chat takes ${MAX_SCHEDULES} schedules at most. Drop one with /schedule remove <n>.`);
  const [{ parseWhen }, { describeTime, nextRun }, { describeRhythm }] = await Promise.all([
    import("./when/index.ts"),
    import("./when/next-run.ts"),
    import("./when/words.ts"),
  ]);
  const text = argument.replace(/^always\s+/i, "");
  const { rest, ...when } = parseWhen(text, timeZone, Date.now());
  const contract = parseContract(rest);
  if (!contract.objective)
    throw new Refusal(`Say what to do after the time, as in /schedule ${when.when} Keep the tests passing`);
  await checkTerms(context, contract);
  const isAlways = text !== argument;
  const terms = await chat.defaults.addTo(contract);
  const { gates } = terms;
  const goal = { id: randomId(), contract, attachments: [], startedBy: entry.sender.id, defaultTurns: maxTurns };
  const repository = repositoryOf(chat);
  if (repository) await (await import("../forge/git/version.ts")).requireRecentGit(chat);
  const place = {
    // A schedule outlasts any pull request.
    repository: repository && { ...repository, pull: undefined },
    folder: repository && !repositoryAt(chat.record, chat.folder.path) ? repository.path : chat.folder.path,
  };
  const owner = { sender: entry.sender, isTrusted: entry.isTrusted };
  return (edit) => {
    const nextAt = nextRun(when, timeZone, edit.now);
    const { schedules } = tasks.in(edit);
    schedules.push({ id: randomId(), ...when, isAlways, goal, ...place, owner, nextAt, failures: 0 });
    const condition =
      gates.length > 0 && !isAlways
        ? `\nA run does nothing while this passes: ${gates.map(({ command }) => code(command)).join(", ")}. To run regardless, start with /schedule always.`
        : "";
    const notes = warnOfStrayTerms(terms, `send /schedule remove ${schedules.length}, and set it again`);
    edit.post(
      [
        `Schedule ${schedules.length} is set: ${nameOf(goal)}\nIt runs ${describeRhythm(when.rhythm)}.\nNext run: ${describeTime(nextAt, timeZone)}${condition}`,
        ...notes,
      ].join("\n"),
    );
  };
}

async function runNow({ chat }: CommandContext, chosen: Schedule): Promise<Outcome> {
  const [{ isQueued, lastRunOf, queueRun }, { nextRun }] = await Promise.all([
    import("./due.ts"),
    import("./when/next-run.ts"),
  ]);
  const last = await lastRunOf(chosen, chat.read);
  return (edit) => {
    const stored = scheduleIn(edit, chosen.id);
    if (!stored || last === "unfinished" || isQueued(edit, stored))
      throw new Conflict("Its last run is unfinished. See it with /goals.");
    if (!stored.nextAt)
      Object.assign(stored, { failures: 0, nextAt: nextRun(stored, chat.settings.timeZone, edit.now) });
    else if (last !== "gone") stored.failures = last === "failed" ? stored.failures + 1 : 0;
    queueRun(edit, stored, true);
    edit.post(`Running it now: ${nameOf(stored.goal)}`);
  };
}
