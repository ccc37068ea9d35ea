import { z } from "zod";
import type { ChatHandle } from "../chat/handle.ts";
import type { NewGoal } from "../goal/goal.ts";
import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { parseRemote } from "./address.ts";
import { ForgeError } from "./api.ts";
import { quoteOf } from "./feedback.ts";
import { Pulls } from "./pulls.ts";
import type { Repository } from "./state.ts";

const ISSUE_LENGTH = 12_000;
/** Matches `#123`, or an address that ends in `/issues/123`. */
const REFERENCE = /(?<![\w&/])#(\d{1,9})\b|(https?:\/\/[^\s<>()]+)\/issues\/(\d{1,9})\b[^\s<>()]*/;

/** The goal with the issue that its first line names. Anyone may have written that, so it is never read as a contract. */
export async function withIssue(
  goal: NewGoal,
  repository: Repository,
  chat: ChatHandle,
  signal: AbortSignal,
): Promise<NewGoal> {
  const { objective } = goal.contract;
  const [written, short, address, long] = REFERENCE.exec(objective.split("\n")[0] ?? "") ?? [];
  if (!written) return goal;
  const isWhole = objective.replace(/^<|>$/g, "").trim() === written;
  const { git } = chat.settings;
  try {
    if (address && parseRemote(address, git).identity !== parseRemote(repository.address, git).identity)
      throw new Refusal("That issue belongs to another repository. Send /repo with that one first.");
    const pulls = await Pulls.of(repository, chat, signal);
    if (!pulls)
      throw new Refusal(
        "Issues can be read only from a GitHub or Gitea at GOALPOST_GIT_HOST. Write the task out instead.",
      );
    const number = Number(short ?? long);
    const { title, body } = await pulls.api.read(
      `${pulls.route}/issues/${number}`,
      z.object({ title: z.string(), body: z.string().nullish() }),
    );
    return {
      ...goal,
      contract: { ...goal.contract, objective: isWhole ? `Resolve issue #${number}` : objective },
      quotes: [
        quoteOf(
          `Issue #${number}, ${oneLine(title, 150)}`,
          [title, body].map((each) => chat.mask(each ?? "")),
          ISSUE_LENGTH,
        ),
      ],
      issue: isWhole ? number : undefined,
    };
  } catch (error) {
    // Among other words, it may be a colour or a rank.
    const isNoIssue = error instanceof ForgeError ? error.status === 404 && !address : error instanceof Refusal;
    if (isNoIssue && !isWhole) return goal;
    throw error;
  }
}
