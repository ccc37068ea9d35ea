import { ANCHOR_LENGTH, createMask, type Mask, maskStrings } from "../../util/secrets.ts";
import { detect } from "./detect.ts";

/**
 * The mask for a branch's name, a commit's message and a pull request. These are made from the words of `source`, a goal
 * or a review, and the agent's `messages`. So the mask also hides whatever the scanner finds there, such as a token that
 * was pasted into the objective.
 */
export async function maskForHost(source: object, mask: Mask, messages: readonly string[] = []): Promise<Mask> {
  const texts = new Set(messages);
  maskStrings(source, (text) => {
    texts.add(text);
    return text;
  });
  const found = (await detect("message", [...texts].join("\n"))).flatMap(({ evidence }) => evidence);
  const maskFound = createMask(found, ANCHOR_LENGTH);
  return (text) => mask(maskFound(text));
}
