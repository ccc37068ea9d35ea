/** Why a reply ended. With `paused` the model has more to say, and with `overflow` its context window is full. */
export type Ending = "complete" | "paused" | "truncated" | "overflow" | "refused" | "filtered" | "failed";

/** Providers make up their own stop reasons, so they are told apart by their words. The first match counts. */
const WORDS: readonly [Ending, RegExp][] = [
  ["failed", /error|fail|malformed|invalid|unexpected|abort|cancel|insufficient|overload|timeout|^other$/i],
  ["overflow", /context|model_length/i],
  ["truncated", /length|max_.*tokens|limit/i],
  ["refused", /refus/i],
  ["filtered", /filter|safety|sensitive|recitation|prohibited|blocklist|guardrail|^spii$/i],
  ["paused", /pause/i],
];

/** Most reasons that match nothing, such as `eos_token`, are a server's own word for the usual end. */
export function endingOf(reason: string): Ending {
  return WORDS.find(([, words]) => words.test(reason))?.[0] ?? "complete";
}

/** Sending the same request again only gets the same answer. */
export const AFTER_REFUSAL =
  "Reword the request or the goal, start a fresh conversation (in a chat, with /new), or use another model.";
