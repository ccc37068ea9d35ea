const words = (text: string): string[] => text.split(" ");

const PRAISE = words(
  "lgtm sgtm looks look good great fine nice neat lovely perfect excellent awesome cool well done work job catch " +
    "thanks thank thx ty cheers appreciated much many very so a lot you all to me for the this fix now ship it " +
    "approved danke merci gracias obrigado grazie спасибо 谢谢 ありがとう 🎉 🚀 ❤ 🙏 🙌 👏 🔥 💯 ✨ 🙂 😊 :tada: :rocket: :shipit:",
);
/** Without one of these, the other words can make a request, as in "fix this". */
const PRAISE_ITSELF = PRAISE.filter(
  (word) =>
    !words("look well work job catch much many very so a lot you all to me for the this fix now it").includes(word),
);
/** In answer to a suggestion, these ask for it to be carried out. */
const ASSENT = words("ok okay +1 👍 ✅ 👌 :+1:");
const ASKING_FOR_REVIEW = words(
  "hi hey cc fyi ptal ping can could would you please pls review approve take have a look at this it too when get chance mind",
);
/** Matches `@bob` and `@shop/reviewers`. */
const MENTION = /(?<![\w`])@[\w/-]+/g;
/** Matches a word, `+1`, `:tada:` or one symbol. */
const TOKEN = /:[\w+]+:|[+-]1|[\p{L}\p{N}']+|[\p{S}\p{Extended_Pictographic}]/gu;
/** Matches a line that quotes, a hidden comment, a skin tone, or a command for another bot, such as `/retest`. */
const NOT_SAID = /^\s*>.*$|<!--.*?-->|\p{Emoji_Modifier}|^\/[a-z-]+\s*$/gmu;

interface Setting {
  /** It follows another remark on the same line. */
  isAnswer: boolean;
  /** The login that the pull request was opened under. */
  author: string;
}

/**
 * Whether a comment surely asks nothing of the request's author, as with thanks or a call for another reviewer. This only
 * saves a run. Any other comment goes to the agent, and a round that changes nothing is silent and does not count.
 */
export function isCourtesy(body: string, { isAnswer, author }: Setting): boolean {
  const clauses = body
    .replace(NOT_SAID, "")
    .toLowerCase()
    .split(/(?<=[.!?;\n])/);
  return clauses.every((clause) => {
    const named = clause.match(MENTION) ?? [];
    const isToOthers =
      named.length > 0 && !named.some((name) => [`@${author.toLowerCase()}`, "@goalpost"].includes(name));
    const assent = isAnswer ? [] : ASSENT;
    // A comma can join a request to thanks, as in "Thanks, fix this".
    return clause.split(/,|\s[-–—]\s/).every((part) => {
      const tokens = part.replace(MENTION, " ").match(TOKEN) ?? [];
      if (isToOthers && tokens.every((token) => ASKING_FOR_REVIEW.includes(token))) return true;
      if (tokens.length === 0) return !part.includes("?");
      const isPraise = tokens.some((token) => PRAISE_ITSELF.includes(token) || assent.includes(token));
      return (
        isPraise && !part.includes("?") && tokens.every((token) => PRAISE.includes(token) || assent.includes(token))
      );
    });
  });
}
