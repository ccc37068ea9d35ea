import { Refusal } from "../../util/errors.ts";
import { literal } from "../../util/markdown.ts";
import { fingerprint, head } from "../../util/text.ts";
import { openSite } from "../git/site.ts";
import { OWN_COMMENT } from "../host.ts";
import { type Forge, ForgeError, type Pull, type Thread } from "../hosts/forge.ts";
import { screensFor } from "../secrets/publish.ts";
import { safeDescription } from "../write-up/description.ts";
import { type Look, linkOf, store } from "./look.ts";
import { isOwn, writersOn } from "./threads.ts";

const SIGNATURE = "<sub>Written by Goalpost's agent.</sub>";
const SHOWN_LENGTH = 1000;

/** Posts the agent's answers in their threads. Each bears a mark, so that one which has arrived is not sent again. */
export async function postReplies(current: Look, forge: Forge, pull: Pull, threads: readonly Thread[]): Promise<void> {
  const { shipment } = current;
  for (const { thread: id, key, text } of shipment.replies ?? []) {
    const mark = `${OWN_COMMENT}reply ${fingerprint(key).slice(0, 10)} -->`;
    const thread = threads.find((each) => each.id === id);
    const marked = thread?.remarks.filter(({ body }) => body.startsWith(mark)) ?? [];
    const hasArrived = (await Promise.all(marked.map((remark) => isOwn(remark, pull, writersOn(forge))))).includes(
      true,
    );
    const refusal =
      thread && !hasArrived
        ? await forge.reply(pull.number, thread, `${mark}\n${await screened(current, text)}\n\n${SIGNATURE}`).then(
            () => undefined,
            (error) => (error instanceof ForgeError && !error.isTemporary ? error.message : Promise.reject(error)),
          )
        : undefined;
    await store(current, (edit, stored) => {
      stored.replies = stored.replies?.filter((reply) => reply.key !== key);
      if (refusal)
        edit.post(
          `The agent's answer could not be posted. ${literal(refusal)} It was: "${literal(head(text, SHOWN_LENGTH))}"\n${linkOf(current)}`,
        );
    });
  }
}

/** The agent has read all that the user has said in this chat. */
async function screened(current: Look, text: string): Promise<string> {
  const { chat, work } = current;
  const goal = (await chat.findGoal(work.goalId))?.goal;
  if (!goal) throw new Refusal("The goal of this pull request is no longer kept.");
  const { trees } = (await openSite(current)).graph.store;
  const diff = work.result ? await trees.patch(work.result.base, work.result.tree) : "";
  return safeDescription((await screensFor(chat, goal, diff, [text])).strict(text));
}
