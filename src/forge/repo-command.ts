import { relative } from "node:path";
import {
  type Command,
  type CommandContext,
  type Destination,
  type Outcome,
  refuseWhileWorking,
} from "../commands/command.ts";
import type { Controls } from "../commands/controls.ts";
import { isUnfinished } from "../goal/goal.ts";
import { Conflict, Refusal } from "../util/errors.ts";
import { code, literal } from "../util/markdown.ts";
import { isInside, realPath } from "../workspace/paths.ts";
import type { Opened } from "./checkout/open.ts";
import { type Repository, repositoryOf, setRepository } from "./state.ts";

export const repo: Command = {
  name: "repo",
  description: "Clone a repository and work in it, or fetch it",
  argument: { description: "owner/name, owner/name@branch, an address, or reset", suggestions: ["reset"] },
  usage: [
    ["/repo [address[@branch]]", "clone a repository or pull request and work there; again, fetch it"],
    ["/repo reset", "save what the checkout holds, and start clean"],
  ],
  holdsUpOthers: true,
  async run(context) {
    const { chat, argument, signal } = context;
    const known = repositoryOf(chat);
    const isReset = /^reset[.!]?$/i.test(argument);
    if (!known && (!argument || isReset))
      return "This chat has no repository. Send /repo with owner/name or an address.";
    refuseWhileWorking(context, "fetch a repository");
    const opened =
      known && (!argument || isReset)
        ? await reopen(context, known, isReset)
        : await (await import("./checkout/open.ts")).openRepository(chat, argument, signal);
    return enter(context, opened);
  },
  async prepareMove({ chat, argument, signal }, report) {
    const { openRepository } = await import("./checkout/open.ts");
    return destinationOf(chat, await openRepository(chat, argument, signal, { mayLeaveGoal: true, report }), "info");
  },
};

async function reopen({ chat, signal }: CommandContext, known: Repository, isReset: boolean): Promise<Opened> {
  const [{ openSite }, { refreshed }, { openCheckout }, { ownsClone }, { reset }] = await Promise.all([
    import("./git/site.ts"),
    import("./target.ts"),
    import("./checkout/open.ts"),
    import("./checkout/clone.ts"),
    import("./checkout/update.ts"),
  ]);
  if (isUnfinished(chat.record.goal) && !isInside(realPath(chat.folder.path), known.path))
    throw new Conflict("The unfinished goal belongs to this folder. Drop it with /goal clear first.");
  if (isReset && !ownsClone({ chat, repository: known }))
    throw new Refusal(
      "This checkout is your own, and Goalpost resets only one that it has cloned. git stash -u does the same.",
    );
  const remarks: string[] = [];
  const site = await refreshed(await openSite({ chat, repository: known, signal }), remarks);
  const opened = isReset
    ? { repository: site.repository, news: await reset(site), isMoved: true }
    : await openCheckout(site, known);
  return { ...opened, news: [...remarks.map((remark) => literal(remark)), opened.news].join("\n") };
}

function destinationOf(chat: Controls, { repository, news, isMoved }: Opened, tone?: "info"): Destination {
  const stays = isInside(realPath(chat.folder.path), repository.path);
  const path = stays ? chat.folder.path : repository.path;
  return {
    path,
    leave: stays ? undefined : () => chat.forgetConversation(),
    arrive(edit) {
      setRepository(edit, repository);
      if (isMoved || !stays) edit.leaveWork();
      edit.record.folder = relative(realPath(chat.folder.root), realPath(path)) || undefined;
      edit.post(`${news}\nWorking in ${code(path)}${stays ? "" : ", with a fresh conversation"}.`, { tone });
    },
  };
}

async function enter({ chat, signal }: CommandContext, opened: Opened): Promise<Outcome> {
  const { repository, isMoved } = opened;
  const destination = destinationOf(chat, opened);
  const askForTrial = await (await import("../project/after-repo.ts")).trialRequest(chat, repository, signal);
  await destination.leave?.();
  return (edit) => {
    destination.arrive(edit);
    askForTrial?.(edit);
    // The files that an unfinished goal has worked on are no longer there.
    if (isMoved && isUnfinished(edit.record.goal)) edit.apply({ type: "clear" });
  };
}
