import type { Button } from "../../adapters/adapter.ts";
import { button } from "../../chat/buttons.ts";
import type { Edit } from "../../chat/edit.ts";
import { literal } from "../../util/markdown.ts";
import { head } from "../../util/text.ts";
import { workOf } from "../state.ts";

const LONGEST_NEWS = 4000;

export function retryButtons(goalId: string): Button[] {
  return [button("Try again", "/ship", goalId)];
}

/** Keeps what the chat is told of a failed /ship, so that the lists and the dashboard can tell of it too. */
export function noteFailure(edit: Edit, goalId: string, markdown: string, buttons = retryButtons(goalId)): void {
  const work = workOf(edit.record, goalId);
  // A cut could end a code span early, and so turn its text into markup.
  const news = markdown.length > LONGEST_NEWS ? literal(head(markdown, LONGEST_NEWS)) : markdown;
  if (work?.result) work.failure = { at: edit.now, tree: work.result.tree, news, buttons };
}
