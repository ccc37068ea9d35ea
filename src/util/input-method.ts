const CJK = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/u;
/** Matches `/stop` or `、ｓｔｏｐ`. A Chinese input method types the slash key as `、`. */
const COMMAND = /^[\s\p{Cf}]*[/／、]([a-zａ-ｚ]{1,32})(@\w+)?(.*)$/isu;
/** Matches a short argument such as `ｓｔａｔｕｓ。`. Longer text, and text with CJK words, is kept exactly as typed. */
const SHORT_ARGUMENT = /^([ -~！-～\u3000]{0,40}?)[。，、～…！]* *$/;
/** Matches `：500k`. A small bare number, as in `404 页面`, is the start of a sentence and not a budget. */
const BUDGET = /^[:：] ?(unlimited|-1(?=\s)|\d[\d.,]{0,20}[kmb万萬亿億]|\d[\d,]{3,20}(?=\s))(?![!-+.-~])/iu;
/** Commands that text may follow without a space, as in CJK. `/ship了吗？` only asks about a command. */
const TAKES_TEXT = /^(goal|subgoal|revise|task)$/i;
const QUESTION = /([?？吗嗎呢]|(什么|什麼|意思|怎么用|とは)。?)\s*$/;

export function hasCjk(text: string): boolean {
  return CJK.test(text);
}

/** Turns full-width letters, digits and punctuation into ASCII, and leaves all else as it is. */
export function narrowed(text: string): string {
  return text.replace(/[！-～\u3000]/g, (wide) => wide.normalize("NFKC"));
}

/** Rewrites a command typed through an input method, such as `/stop。` or `/goal：500k 修复`, in its ASCII form. */
export function withPlainCommand(text: string, commands: readonly { name: string }[]): string {
  const [, typedName = "", bot = "", rest = ""] = (/[^\0-~]/.test(text) && COMMAND.exec(text)) || [];
  const name = narrowed(typedName);
  if (!commands.some((command) => command.name === name.toLowerCase())) return text;
  const command = `/${name}${bot}`;
  const short = SHORT_ARGUMENT.exec(rest)?.[1];
  const argument = short === undefined ? rest : narrowed(short);
  const [written, budget] = BUDGET.exec(narrowed(argument)) ?? [];
  if (written) return `${command}:${budget}${argument.slice(written.length).replace(/^[，、]?(?=\S)/, " ")}`;
  if (/^(：|:(?=\d*[^\0-~]))/.test(rest)) return `${command} ${argument.slice(1)}`;
  const runsOn = /^，?(?=\p{L})(?!\p{sc=Latin})/u;
  return command + (TAKES_TEXT.test(name) && !QUESTION.test(rest) ? argument.replace(runsOn, " ") : argument);
}
