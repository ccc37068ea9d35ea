import type { Command } from "../commands/command.ts";
import { prepareGoal } from "../commands/goal/prepare.ts";
import { parseCommand } from "../commands/handler.ts";
import { repositoryOf } from "../forge/state.ts";
import { warnOfStrayTerms } from "../goal/contract/stray-terms.ts";
import { isUnfinished } from "../goal/goal.ts";
import { nameOf } from "../goal/rules/queue.ts";
import { Conflict, Refusal } from "../util/errors.ts";
import { tasks } from "./state.ts";

const MAX_OPEN_TASKS = 10;

export const task: Command = {
  name: "task",
  description: "Run a goal beside the others, in a thread and checkout of its own",
  argument: { description: "What you want done, or an issue or pull request such as #123", suggestions: [] },
  acceptsFile: true,
  usage: [["/task <text or #issue>", "run a goal beside the others, in its own thread and checkout"]],
  async run(context) {
    const { chat, argument, entry, signal, runsLong } = context;
    const repository = repositoryOf(chat);
    const { threads, launches } = tasks.of(chat.record);
    if (!repository)
      throw new Refusal("A task gets its own checkout, so this chat needs a repository. Send /repo first.");
    if (!argument && !entry.attachments?.length)
      throw new Refusal("Say what you want done, as in /task Fix the login, or /task #123.");
    if (parseCommand(argument)?.name === "plan")
      throw new Refusal("A task cannot start as a plan. Send /plan by itself, and it runs as this chat's goal.");
    const open = (await Promise.all(threads.map((each) => chat.read(each.chat)))).filter(
      (record) => isUnfinished(record?.goal) && record?.goal?.status !== "aborted",
    );
    if (open.length + launches.length >= MAX_OPEN_TASKS)
      throw new Conflict(
        `This chat has ${MAX_OPEN_TASKS} unfinished tasks. See them with /goals, and finish or /stop one first.`,
      );
    await (await import("../forge/git/version.ts")).requireRecentGit(chat);
    const prepared = await prepareGoal(context);
    if (prepared.attachments.length > 0)
      throw new Refusal("A task cannot see this chat's files. Start it without, and send the file in its thread.");
    runsLong();
    const launch = await (await import("../forge/issue.ts")).withIssue(prepared, { chat, repository, signal });
    return (edit) => {
      tasks.in(edit).launches.push({ ...launch, isAsked: true, message: entry.id });
      const { pull } = launch.repository;
      const continues = pull ? `\nIt continues ${pull.url} on that request's own branch.` : "";
      const notes = warnOfStrayTerms(prepared.contract, "in the task's thread, after /goal edit");
      edit.post([`Preparing a checkout for: ${nameOf(launch.goal)}${continues}`, ...notes].join("\n"));
    };
  },
};
