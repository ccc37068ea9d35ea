import { withoutColour } from "../../util/text.ts";
import type { Client } from "./client.ts";
import { unlessMissing } from "./failures.ts";
import { ForgeError } from "./forge.ts";

const MAX_LENGTH = 6000;
/** How much of that goes to the first error and to what its step prints after it. */
const MAX_FROM_ERROR = 1500;
const MAX_LINE = 1000;
/** With its timestamp and colours. */
const MAX_RAW_LINE = 4000;
/** Matches `2030-01-01T10:00:00.1234567Z `. */
const TIMESTAMP = /^\d{4}-\d\d-\d\dT[\d:.]+Z ?/;
/** Matches GitHub's `##[error]`, and `❌  Failure - Main npm test` from Gitea's runner. */
const ERROR = /^(?:##\[error\]|\s*❌\s+Failure - )/;
/** Matches `Post job cleanup.`, and the first line of any other step. */
const NEXT_STEP = /^(?:Post job cleanup|Cleaning up orphan|(?:##\[group\]|::group::|⭐ +)Run )/;

/** The part of a job's log that shows why it failed. Undefined if the log has expired or may not be read. */
export async function readJobLog({ connection, root }: Client, route: string): Promise<string | undefined> {
  const answer = await connection
    .exchange(root + route, { redirect: "manual" }, async (response) => {
      if (response.ok) return failureIn(response);
      const location = URL.parse(response.headers.get("location") ?? "", response.url);
      if (response.status >= 400 || !location) throw await connection.refusalOf(response);
      await response.body?.cancel();
      return location;
    })
    .catch(unlessMissing);
  if (!(answer instanceof URL)) return answer;
  // A firewall may let GitHub through and not its storage. A failed check is worth raising without its log.
  return connection.exchange(answer.href, {}, failureIn).catch((error) => {
    if (!(error instanceof ForgeError)) throw error;
    return undefined;
  });
}

/** What leads up to the first error, since the very end is clean-up. Without an error, it is the end. */
async function failureIn({ ok, body }: Response): Promise<string | undefined> {
  if (!ok || !body) return void (await body?.cancel());
  const kept: string[] = [];
  let length = 0;
  let fromError = 0;
  for await (const whole of linesOf(body)) {
    const line = shortened(withoutColour(whole).replace(TIMESTAMP, "").trimEnd(), whole.length === MAX_RAW_LINE);
    if (fromError > 0 && (NEXT_STEP.test(line) || fromError + line.length > MAX_FROM_ERROR)) break;
    if (fromError > 0 || ERROR.test(line)) fromError += line.length + 1;
    kept.push(line);
    length += line.length + 1;
    while (length > MAX_LENGTH) length -= (kept.shift() ?? "").length + 1;
  }
  return kept.join("\n").trim() || undefined;
}

/** Drops the word that the cut falls in, since half of a secret could not be recognised and masked. */
function shortened(line: string, isCut: boolean): string {
  return line.length <= MAX_LINE && !isCut ? line : `${line.slice(0, line.lastIndexOf(" ", MAX_LINE) + 1)}…`;
}

/** Unlike `readline`, this holds only the start of a line that never ends. */
async function* linesOf(body: ReadableStream<Uint8Array>): AsyncGenerator<string> {
  const cut = (line: string): string => line.slice(0, MAX_RAW_LINE);
  let unfinished = "";
  for await (const chunk of body.pipeThrough(new TextDecoderStream())) {
    const lines = (unfinished + chunk).split("\n").map(cut);
    unfinished = lines.pop() ?? "";
    yield* lines;
  }
  yield unfinished;
}
