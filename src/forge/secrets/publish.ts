import type { ChatHandle } from "../../chat/handle.ts";
import type { Goal } from "../../goal/goal.ts";
import { PROSE_FIELDS } from "../../goal/terms.ts";
import { ANCHOR_LENGTH, createMask, type Mask, maskStrings } from "../../util/secrets.ts";
import { head } from "../../util/text.ts";
import { workOf } from "../state.ts";
import { detect } from "./detect.ts";
import { personalMasks } from "./personal.ts";

const READ_DIFF_LENGTH = 100_000;

/** The masks for text about a goal. Each hides secrets too. */
export interface Screens {
  /** For the user's own title. */
  secrets: Mask;
  /** For all text that goes to the host. */
  forHost: Mask;
  /** For the words of a model that has seen the user's, such as the agent's replies and the judge's checks. */
  strict: Mask;
}

/**
 * What the user has said in the chat is private, unless the host gets it anyway: in the goal's `diff`, a gate or a title.
 * `texts` are about to be screened, and are searched for secrets.
 */
export async function screensFor(
  chat: ChatHandle,
  goal: Goal,
  diff: string,
  texts: readonly string[],
): Promise<Screens> {
  const { contract, subgoals, steering = [], quotes = [], writeUp } = goal;
  const said = [
    contract.objective,
    ...PROSE_FIELDS.flatMap(([field]) => contract[field] ?? []),
    ...subgoals,
    ...steering,
    ...chat.record.pastGoals.map(({ objective }) => objective),
    ...(await chat.usersMessages()),
  ];
  const open = [
    head(diff, READ_DIFF_LENGTH),
    ...[contract.setup ?? [], contract.gates].flat().map(({ command }) => command),
    ...quotes.map(({ text }) => text),
    ...(writeUp ? [writeUp.title, writeUp.description] : []),
    workOf(chat.record, goal.id)?.chosenTitle?.text ?? "",
  ];
  const secrets = await secretsMask(goal, chat.mask, texts);
  // Secrets go first, since a password before a host looks like an e-mail address.
  const { forHost, strict } = personalMasks(maskStrings({ said, open }, secrets));
  return { secrets, forHost: (text) => forHost(secrets(text)), strict: (text) => strict(secrets(text)) };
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
