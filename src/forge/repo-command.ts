import { relative } from "node:path";
import { type Command, refuseWhileWorking } from "../commands/command.ts";
import { code } from "../util/markdown.ts";
import { isInside, realPath } from "../workspace/paths.ts";
import { forge, setRepository } from "./state.ts";

export const repo: Command = {
  name: "repo",
  description: "Clone a repository and work in it, or fetch it",
  argument: { description: "owner/name, or an https, ssh or git address", suggestions: [] },
  usage: [["/repo [address]", "clone a repository and work there; again, fetch it"]],
  holdsUpOthers: true,
  async run(context) {
    const { chat, argument, signal } = context;
    const address = argument || forge.of(chat.record).repository?.address;
    if (!address) return "This chat has no repository. Send /repo with owner/name or an address.";
    refuseWhileWorking(context, "fetch a repository");
    const { openRepository } = await import("./repo.ts");
    const { repository, news, isMoved } = await openRepository(chat, address, signal);
    const stays = isInside(realPath(chat.folder.path), repository.path);
    if (!stays) await chat.forgetConversation();
    return (edit) => {
      setRepository(edit, repository);
      const remarks = isMoved || !stays ? edit.leaveWork() : [];
      if (!stays) edit.record.folder = relative(realPath(chat.folder.root), repository.path);
      const place = stays ? code(chat.folder.path) : `${code(repository.path)}, with a fresh conversation`;
      edit.post([news, `Working in ${place}.`, ...remarks].join("\n"));
    };
  },
};
