import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Adapter, Attachment, Incoming } from "../../adapters/adapter.ts";
import { imageOf } from "../../agent/tools/images.ts";
import { transcribe } from "../../model/transcribe.ts";
import type { Settings } from "../../settings/settings.ts";
import { decodeText } from "../../util/decode.ts";
import { codeOf, messageOf, Refusal } from "../../util/errors.ts";
import { literal } from "../../util/markdown.ts";
import type { Mask } from "../../util/secrets.ts";
import { count, randomId } from "../../util/text.ts";
import { abortsAfter } from "../../util/time-limit.ts";
import type { ChatPort } from "../chat-port.ts";
import type { Folder } from "../folder.ts";
import { keepNewest } from "./retention.ts";
import { noteUpload } from "./uploads.ts";

/** The most that Telegram lets a bot download. */
const MAX_MEGABYTES = 20;
const MAX_BYTES = MAX_MEGABYTES * 1024 * 1024;
const DOWNLOAD_TIMEOUT_MS = 120_000;
const KEPT_FILES = 100;
const NAME_LENGTH = 60;

export const TEXT_FILE = /\.(txt|text|md|markdown)$/i;

/** The files that users send. */
export class IncomingFiles {
  constructor(
    private readonly chat: ChatPort,
    private readonly folder: Folder,
    private readonly adapter: Pick<Adapter, "download">,
    private readonly parts: { settings: Settings; mask: Mask },
  ) {}

  /** Passes each file to `use`, and reports refused files. Refuses a message whose own files are all refused. */
  async takeEach(
    { attachments = [], forwardedFrom, quoted }: Incoming,
    use: (file: Attachment) => Promise<unknown>,
  ): Promise<string[]> {
    const refusals: Refusal[] = [];
    for (const file of attachments)
      await use(file).catch((error) => (error instanceof Refusal ? refusals.push(error) : Promise.reject(error)));
    const isAlone = !attachments.some(({ isQuoted }) => isQuoted) && !(forwardedFrom && quoted);
    if (refusals[0] && refusals.length === attachments.length && isAlone) throw refusals[0];
    const reasons = [...new Set(refusals.map(({ message }) => message))];
    if (reasons.length > 0)
      await this.chat.tell(`Going on without ${count(refusals.length, "file")}. ${literal(reasons.join(" "))}`);
    return reasons;
  }

  /** Saves a file where the agent can read it, and returns its path. */
  async save(attachment: Attachment, signal: AbortSignal): Promise<string> {
    const bytes = await this.download(attachment, signal);
    const workspace = await this.folder.workspace();
    const folder = await workspace.resolve(join(workspace.scratchpad, "files"), "write");
    if (!folder.startsWith(workspace.scratchpad))
      throw new Refusal("The scratchpad's files folder is a link. Remove it.");
    await mkdir(folder, { recursive: true });
    if (imageOf(bytes)) await noteUpload(this.folder.home, bytes);
    const name = safeName(attachment.name);
    let path = join(folder, name);
    await writeFile(path, bytes, { flag: "wx" }).catch((error) => {
      if (codeOf(error) !== "EEXIST") throw error;
      path = join(folder, `${randomId()}-${name}`);
      return writeFile(path, bytes, { flag: "wx" });
    });
    const { goal, nextGoals } = this.chat.state();
    const inUse = [goal, ...nextGoals].flatMap((each) => each?.attachments ?? []);
    await keepNewest(folder, KEPT_FILES, inUse);
    return path;
  }

  /** The text of a text file or a voice note. Returns undefined for any other kind of file. */
  async readAsText(attachment: Attachment, limit: number, signal: AbortSignal): Promise<string | undefined> {
    const { kind, name } = attachment;
    if (kind !== "voice" && !(kind === "document" && TEXT_FILE.test(name))) return undefined;
    const text =
      kind === "voice" ? await this.listen(attachment, signal) : decodeText(await this.download(attachment, signal));
    if (text.length > limit) {
      const otherWay = kind === "voice" ? "" : ", or send it with an objective";
      throw new Refusal(`${name} is over ${limit} characters long. Shorten it${otherWay}.`);
    }
    return this.parts.mask(withoutCommand(text));
  }

  /** Transcribes a voice note, and echoes it so that the user can catch a mishearing. */
  async listen(attachment: Attachment, signal: AbortSignal): Promise<string> {
    const { settings } = this.parts;
    if (!settings.transcription)
      throw new Refusal("Voice notes are off (GOALPOST_TRANSCRIPTION_MODEL and its base URL). Type it instead.");
    const audio = { name: safeName(attachment.name), bytes: await this.download(attachment, signal) };
    const { text: heard, usage } = await transcribe(settings.transcription, audio, signal).catch((error) => {
      throw new Refusal(`I could not transcribe that voice note: ${messageOf(error)} Type it instead.`);
    });
    await this.chat.spend(usage);
    if (!heard) throw new Refusal("I heard no words in that voice note. Try again, or type it.");
    await this.chat.tell(`🎙 ${literal(heard)}`);
    return heard;
  }

  private async download(attachment: Attachment, signal: AbortSignal): Promise<Buffer> {
    const { adapter } = this;
    if (attachment.kind === "unsupported" || !adapter.download) {
      throw new Refusal(
        `That kind of message (${attachment.name}) is not supported. Send text, a photo, a document or a voice note.`,
      );
    }
    if ((attachment.size ?? 0) > MAX_BYTES) {
      throw new Refusal(`${attachment.name} is over the limit of ${MAX_MEGABYTES} MB. Send a smaller file.`);
    }
    try {
      const inTime = AbortSignal.any([signal, abortsAfter(DOWNLOAD_TIMEOUT_MS)]);
      return await adapter.download(attachment, MAX_BYTES, inTime);
    } catch (error) {
      if (error instanceof Refusal) throw error;
      throw new Refusal(`I could not fetch ${attachment.name} (${messageOf(error)}). Send it again.`);
    }
  }
}

/** A saved contract may begin like a typed command, as in `/goal:500k`. */
function withoutCommand(text: string): string {
  return text.replace(/^\s*\/goal(?:@\w+)?(?::(\S*))?(?!\S)/i, (_, budget) => (budget ? `budget: ${budget}\n` : ""));
}

function safeName(name: string): string {
  const plain = (name.split(/[\\/]/).at(-1) ?? "").replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "_");
  const short = [...plain].slice(-NAME_LENGTH).join("");
  return short.replace(/^[.-]+/, "") || "file";
}
