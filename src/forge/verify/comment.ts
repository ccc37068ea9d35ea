import type { CommandContext, Outcome } from "../../commands/command.ts";
import { Refusal } from "../../util/errors.ts";
import { requireForge } from "../host.ts";
import { CONVERSATION } from "../hosts/forge.ts";
import { forge } from "../state.ts";
import { OTHER_HOSTS } from "./fetch.ts";
import { markOf } from "./wording.ts";

/** Posts the receipt with this id, or else the newest one. */
export async function postComment({ chat, signal }: CommandContext, id: string | undefined): Promise<Outcome> {
  const { comments = [] } = forge.of(chat.record);
  const comment = id ? comments.find((each) => each.id === id) : comments.at(-1);
  if (!comment) throw new Refusal("That receipt is posted already, or is no longer kept. /verify makes a new one.");
  if (!chat.settings.git.token) throw new Refusal("A comment needs GOALPOST_GIT_TOKEN. Set it, and try again.");
  const host = await requireForge({ chat, repository: comment, signal }, OTHER_HOSTS);
  // An earlier try may have reached the host, before a crash or with its answer lost.
  const remarks = (await host.threads(comment.number)).flatMap((thread) => thread.remarks);
  const posted = remarks.find(({ body }) => body.startsWith(markOf(comment.id)));
  const url = posted ? posted.url : await host.reply(comment.number, CONVERSATION, comment.body);
  return (edit) => {
    const state = forge.in(edit);
    state.comments = state.comments?.filter((each) => each.id !== comment.id);
    edit.post(`Posted the receipt on pull request #${comment.number}${url ? `: ${url}` : "."}`);
  };
}
