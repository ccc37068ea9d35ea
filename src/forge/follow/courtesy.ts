const wordsIn = (text: string): string[] => text.split(" ");

/** Longer phrases come before those that they start with. */
const PRAISE = [
  ...["looks good to me", "looks good now", "looks good", "looks great", "looks fine", "all good", "well done"],
  ...["thank you", "for the fix", "for this", "very much", "so much", "a lot", "much appreciated", "ship it"],
  ...["good job", "good work", "great job", "great work", "nice work", "nice one"],
  ...wordsIn("lgtm sgtm thanks thx ty cheers approved danke merci gracias obrigado grazie спасибо 谢谢 ありがとう"),
  ...wordsIn("🎉 🚀 ❤ 🙏 🙌 👏 🔥 ✨ 🙂 😊 :tada: :rocket: :shipit:"),
];
/** In answer to a suggestion, these ask for it to be carried out. */
const ASSENT = ["good catch", "nice catch", ...wordsIn("ok okay nice great perfect awesome cool +1 👍 ✅ 👌 💯 :+1:")];
const ASKING_FOR_REVIEW = wordsIn(
  "hi hey cc fyi ptal ping can could would you please pls review approve take have a look at this it too when get chance",
);
/** Matches `@bob` and `@shop/reviewers`. */
const MENTION = /(?<![\w`])@[\w/-]+/g;
/** Matches a word, `+1`, `:tada:` or one symbol. */
const TOKEN = /:[\w+]+:|[+-]1|[\p{L}\p{N}']+|[\p{S}\p{Extended_Pictographic}]/gu;
/** Matches a line that quotes, a hidden comment, a skin tone, or a command for another bot, such as `/retest`. */
const NOT_SAID = /^\s*>.*$|<!--.*?-->|\p{Emoji_Modifier}|^\/[a-z-]+\s*$/gmu;

export function mentionsIn(text: string): string[] {
  return text.toLowerCase().match(MENTION) ?? [];
}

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
  const phrases = isAnswer ? PRAISE : [...PRAISE, ...ASSENT];
  const own = [`@${author.toLowerCase()}`, "@goalpost"];
  const said = body.replace(NOT_SAID, "").toLowerCase();
  return said.split(/(?<=[.!?;\n])/).every((sentence) => {
    const named = mentionsIn(sentence);
    const tokens = sentence.replace(MENTION, " ").match(TOKEN) ?? [];
    const left = phrases.reduce(
      (text, phrase) => text.replaceAll(` ${phrase} `, " "),
      ` ${[...new Set(tokens)].join(" ")} `,
    );
    const rest = wordsIn(left).filter(Boolean);
    const isToOthers = named.length > 0 && !named.some((name) => own.includes(name));
    if (isToOthers) return rest.every((word) => ASKING_FOR_REVIEW.includes(word));
    return rest.length === 0 && !sentence.includes("?");
  });
}
