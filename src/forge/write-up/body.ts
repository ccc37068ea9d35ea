import type { Goal } from "../../goal/goal.ts";
import { safeDescription, withTicksOf } from "./description.ts";

/** GitHub takes 65,536 characters. */
const BODY_LENGTH = 65_000;
const TOO_LONG = "The description and the proof are left out, as this text is too long for them.";

export interface OwnPart {
  description: string;
  /** The addresses of the screenshots. */
  images: readonly string[];
  proof: string;
  issue: Goal["issue"];
  /** Set for a goal that continues a request, so that its part does not replace that of the goal which opened it. */
  name?: string;
}

/** The request's text, `theirs`, with Goalpost's part added or brought up to date. What people wrote around it stays. */
export function bodyWith(theirs: string, { description, images, proof, issue, name }: OwnPart): string {
  const [opening, closing] = ["", "/"].map((slash) => `<!-- ${slash}goalpost${name ? ` ${name}` : ""} -->`) as [
    string,
    string,
  ];
  const start = theirs.indexOf(opening);
  const end = start < 0 ? -1 : theirs.indexOf(closing, start);
  const [before, earlier, after] =
    end < 0
      ? [theirs.trim() && `${theirs.trimEnd()}\n\n`, "", ""]
      : [theirs.slice(0, start), theirs.slice(start, end), theirs.slice(end + closing.length)];
  const written = withTicksOf(earlier, safeDescription(description));
  const shown = images.map((address, index) => `![Screenshot ${index + 1}](${address})`);
  const closes = issue ? [`Closes #${issue}`] : [];
  const whole = (parts: readonly string[]): string => {
    // A quoted line of code could otherwise end the part early.
    const own = parts
      .filter(Boolean)
      .join("\n\n")
      .replace(/<(?=!-- \/?goalpost)/g, "<\u2060");
    return `${before}${opening}\n${own}\n${closing}${after}`;
  };
  const fitting = [
    [written, ...shown, ...closes, "---", proof],
    [...closes, proof],
  ].find((parts) => whole(parts).length <= BODY_LENGTH);
  return whole(fitting ?? [...closes, TOO_LONG]);
}
