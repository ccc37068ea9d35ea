import type { Goal } from "../../goal/goal.ts";
import { ANCHOR_LENGTH, createMask, type Mask, maskStrings } from "../../util/secrets.ts";
import { detect } from "./detect.ts";
import { personalMask, usersWordsOf } from "./personal.ts";

/**
 * The mask for text that goes to the host, made for `source`, a goal or a review, and for the agent's `messages`. It hides
 * the secrets that `secretsMask` does. For a goal, it also withholds contact details, and quotations of the user's words.
 */
export async function maskForHost(source: object, mask: Mask, messages: readonly string[] = []): Promise<Mask> {
  const hideSecrets = await secretsMask(source, mask, messages);
  if (!isGoal(source)) return hideSecrets;
  // Secrets go first, since a password before a host looks like an e-mail address.
  const withhold = personalMask(maskStrings(usersWordsOf(source), hideSecrets));
  return (text) => withhold(hideSecrets(text));
}

/** `mask`, and also whatever the scanner finds in `source` and `messages`, such as a token in the objective. */
export async function secretsMask(source: object, mask: Mask, messages: readonly string[] = []): Promise<Mask> {
  const texts = new Set(messages);
  maskStrings(source, (text) => {
    texts.add(text);
    return text;
  });
  const found = (await detect("message", [...texts].join("\n"))).flatMap(({ evidence }) => evidence);
  const maskFound = createMask(found, ANCHOR_LENGTH);
  return (text) => mask(maskFound(text));
}

function isGoal(source: object): source is Goal {
  return "contract" in source && "subgoals" in source;
}
