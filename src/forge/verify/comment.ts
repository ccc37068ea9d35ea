import { z } from "zod";
import type { CommandContext, Outcome } from "../../commands/command.ts";
import { Refusal } from "../../util/errors.ts";
import { ForgeError } from "../api.ts";
import type { Pulls } from "../pulls.ts";
import { type Comment, forge } from "../state.ts";
import { requirePulls } from "./fetch.ts";
import { markOf } from "./wording.ts";

const postedSchema = z.object({ id: z.number(), body: z.string().nullish(), html_url: z.string().nullish() });
type Posted = z.infer<typeof postedSchema>;

/** Posts the receipt with this id, or else the newest one. */
export async function postComment({ chat, signal }: CommandContext, id: string | undefined): Promise<Outcome> {
  const { comments = [] } = forge.of(chat.record);
  const comment = id ? comments.find((each) => each.id === id) : comments.at(-1);
  if (!comment) throw new Refusal("That receipt is posted already, or is no longer kept. /verify makes a new one.");
  if (!chat.settings.git.token) throw new Refusal("A comment needs GOALPOST_GIT_TOKEN. Set it, and try again.");
  const pulls = await requirePulls({ chat, repository: comment, signal });
  const { html_url: url } = (await findPosted(pulls, comment)) ?? (await post(pulls, comment));
  return (edit) => {
    const state = forge.in(edit);
    state.comments = state.comments?.filter((each) => each.id !== comment.id);
    edit.post(`Posted the receipt on pull request #${comment.number}${url ? `: ${url}` : "."}`);
  };
}

/** An earlier try may have reached the host, before a crash or with its answer lost. */
async function findPosted({ api, route }: Pulls, { id, number }: Comment): Promise<Posted | undefined> {
  const posted = await api.list(`${route}/issues/${number}/comments`, z.array(postedSchema));
  if (api.kind === "gitea") posted.push(...(await api.list(`${route}/pulls/${number}/reviews`, z.array(postedSchema))));
  return posted.find(({ body }) => body?.startsWith(markOf(id)));
}

function post({ api, route }: Pulls, { number, body }: Comment): Promise<Posted> {
  return api.read(`${route}/issues/${number}/comments`, postedSchema, "POST", { body }).catch((error) => {
    if (api.kind !== "gitea" || !(error instanceof ForgeError) || error.status !== 403) throw error;
    // Gitea wants write:issue for a plain comment, and only write:repository for a review that comments.
    return api.read(`${route}/pulls/${number}/reviews`, postedSchema, "POST", { body, event: "COMMENT" });
  });
}
