import { z } from "zod";
import type { NewGoal } from "../goal/goal.ts";
import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { parseRemote } from "./address.ts";
import { ForgeError } from "./api.ts";
import type { RepoContext } from "./context.ts";
import { quoteOf } from "./feedback.ts";
import { Pulls } from "./pulls.ts";

const ISSUE_LENGTH = 12_000;
/** Matches `#123`, or the same issue's address. */
const REFERENCE = /(?<![\w&/])#(\d{1,9})\b|(https?:\/\/[^\s<>()]+)\/issues\/(\d{1,9})\b[^\s<>()]*/;

/** Quotes the issue that the goal's first line names. Anyone can write an issue, so it is never read as a contract. */
export async function withIssue(goal: NewGoal, { chat, repository, signal }: RepoContext): Promise<NewGoal> {
  const { objective } = goal.contract;
  const [written, short, address, long] = REFERENCE.exec(objective.split("\n")[0] ?? "") ?? [];
  if (!written) return goal;
  const isWhole = objective.replace(/^<|>$/g, "").trim() === written;
  const { git } = chat.settings;
  try {
    if (address && parseRemote(address, git).identity !== parseRemote(repository.address, git).identity)
      throw new Refusal("That issue belongs to another repository. Send /repo with that one first.");
    const pulls = await Pulls.of({ chat, repository, signal });
    if (!pulls)
      throw new Refusal(
        "Issues can be read only from a GitHub or Gitea at GOALPOST_GIT_HOST. Write the task out instead.",
      );
    const number = Number(short ?? long);
    const { title, body } = await pulls.api.read(
      `${pulls.route}/issues/${number}`,
      z.object({ title: z.string(), body: z.string().nullish() }),
    );
    const source = `Issue #${number}, ${oneLine(title, 150)}`;
    return {
      ...goal,
      contract: { ...goal.contract, objective: isWhole ? `Resolve issue #${number}` : objective },
      quotes: [quoteOf(source, [title, body ?? ""].map(chat.secrets.maskOwn), ISSUE_LENGTH)],
      issue: isWhole ? number : undefined,
    };
  } catch (error) {
    // Within a longer objective, `#123` may be a colour or a rank.
    const isNoIssue = error instanceof ForgeError ? error.status === 404 && !address : error instanceof Refusal;
    if (isNoIssue && !isWhole) return goal;
    throw error;
  }
}
