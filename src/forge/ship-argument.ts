import { type CommandContext, earlierGoalIn } from "../commands/command.ts";
import { Refusal } from "../util/errors.ts";
import { forge } from "./state.ts";

/** Both hosts take 255 characters, of which a draft's mark needs a few. */
const TITLE_LENGTH = 200;
/** Matches `it 🚀` and `yes, go ahead`, which are no title. */
const FILLER = /^((it|this|that|now|again|please|yes|okay|ok|go|ahead|do|thanks)\b|[^\p{L}\p{N}])*$/iu;
/** Matches `earlir`, `--draft now` and `to main`, which read as an option. A script without spaces is let through. */
const LIKE_OPTION = /^([^\s\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]+$|[-—]|(as|to|into|on)( \S+){1,2}$)/u;
/** Matches a text in straight or typographic quotation marks, as a phone may type either. */
const QUOTED = /^["“„«](.+)["”“»]$/s;
/** Matches `without`, `anyway .env.bak` and `anyway #1a2b`, and captures what follows the word. */
const ANSWER = /^(?:without|anyway)[.!]?(?:\s+`?(.+?)`?)?$/is;
const AS_TITLE = "For a title, put it in quotation marks.";

/** What follows /ship. `goal` is the part that names an earlier goal, and `answer` is about files with secrets. */
export interface ShipArgument {
  goal: string;
  answer: string;
  title?: string;
}

/** Refuses an argument that can be read in two ways, since a title is published. */
export function readShipArgument(context: CommandContext): ShipArgument {
  const { argument, chat } = context;
  const goal = isAboutEarlierGoal(argument, chat.record.pastGoals.length > 0) ? argument : "";
  const rest = goal ? earlierGoalIn(context).rest : argument;
  const { suspects = [] } = forge.of(chat.record);
  if (FILLER.test(rest)) return { goal, answer: "" };
  const quoted = QUOTED.exec(rest)?.[1]?.trim();
  if (quoted) return { goal, answer: "", title: checked(quoted) };

  const [isAnswer, path] = ANSWER.exec(rest) ?? [];
  if (isAnswer && (!path || /^#[\w-]+$/.test(path) || suspects.some((each) => each.path === path)))
    return { goal, answer: rest };
  const words = rest.split(/\s+/).length;
  // While a question is open, a few words or a file's name are more likely a mistyped answer.
  const mayAnswer = words === 2 || (suspects.some(({ choice }) => !choice) && (words <= 4 || /\w\.\w+$/.test(rest)));
  if (isAnswer && mayAnswer)
    throw new Refusal(`/ship has not asked about ${path}. Write the path as it did. ${AS_TITLE}`);
  if (LIKE_OPTION.test(rest)) throw new Refusal(`/ship does not know "${rest}". ${AS_TITLE}`);
  return { goal, answer: "", title: checked(rest) };
}

function isAboutEarlierGoal(argument: string, hasEarlier: boolean): boolean {
  const [found, word, number, rest = ""] = /^(earlier)(?:\s+(\d+))?(?:\s+(.*)|$)/is.exec(argument) ?? [];
  if (!found) return false;
  if (FILLER.test(rest) || QUOTED.test(rest) || ANSWER.test(rest)) return true;
  const isSentence = word === "Earlier" && !/^\p{Lu}/u.test(rest);
  if (number && !isSentence) return true;
  if (!hasEarlier || (isSentence && !number)) return false;
  throw new Refusal(
    `That can be a title, or an earlier goal and its title. Send /ship "${argument}" or /ship earlier ${number ?? 1} "${rest}".`,
  );
}

function checked(title: string): string {
  if (title.length > TITLE_LENGTH || title.includes("\n"))
    throw new Refusal(
      `What follows /ship is the pull request's title: one line of at most ${TITLE_LENGTH} characters.`,
    );
  return title;
}
