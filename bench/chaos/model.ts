import { type FakeModel, type Reply, type Seen, verdict } from "../../test/support/fake-model.ts";
import type { Random } from "./random.ts";

export const MARKS_FILE = "marks.txt";

/** Plays agent and judge from the request alone, since a kill may swallow any reply. */
export function play(
  model: FakeModel,
  random: Random,
  fault: () => Reply | undefined,
  onRequest: (topic: string, model: string) => void,
): { requests: number } {
  const counter = { requests: 0 };
  let serial = 0;
  // The pause after the mark is where a kill finds a tool that has had its effect and has no stored result.
  const mark = (owner: string) => ({
    name: "shell",
    args: { command: `echo ${owner}-mark-${++serial} >> ${MARKS_FILE}; sleep 0.05` },
  });
  const jobIn = (text: string): string => /job-\d+/.exec(text)?.[0] ?? "no-job";

  function agent({ messages }: Seen): Reply {
    const prompt = messages.findLast(({ role }) => role === "user")?.text ?? "";
    const hasWorked = messages.at(-1)?.role === "tool";
    const ask = /ask-(\d+)$/.exec(prompt)?.[1];
    if (ask) return hasWorked || random.percent(50) ? { text: `answer-${ask}` } : { calls: [mark(`ask-${ask}`)] };
    const upload = random.percent(10) ? [{ name: "send_file", args: { path: MARKS_FILE } }] : [];
    return hasWorked
      ? { text: `report-${++serial}` }
      : { calls: [mark(jobIn(prompt)), mark(jobIn(prompt)), ...upload] };
  }

  /** The `ask-<n>` or `job-<n>` that a request is about. */
  const topicOf = ({ messages }: Seen): string =>
    /ask-\d+$|job-\d+/.exec(messages.findLast(({ role }) => role === "user")?.text ?? "")?.[0] ?? "";
  // The goal is in the first prompt, which is not the last when the judge is asked again about what the proof found.
  const judge = ({ messages }: Seen): Reply =>
    verdict(random.percent(70) ? "done" : "continue", jobIn(messages[1].text));

  for (const [role, reply] of [["agent", agent] as const, ["judge", judge] as const]) {
    model.always(role, (seen) => {
      counter.requests++;
      onRequest(topicOf(seen), seen.model);
      return { ...reply(seen), ...fault() };
    });
  }
  return counter;
}
