import { isUtf8 } from "node:buffer";
import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Outgoing } from "../../adapters/adapter.ts";
import { Refusal } from "../../util/errors.ts";
import { randomId } from "../../util/text.ts";
import { readStart } from "../../workspace/files.ts";
import type { Secrets } from "../../workspace/secrets/index.ts";
import type { ChatPort } from "../chat-port.ts";
import type { Folder } from "../folder.ts";
import { keepNewest } from "./retention.ts";

/** The largest size that both Telegram and Discord accept. */
const MAX_MEGABYTES = 20;
export const KEPT_FILES = 30;

type OutgoingFile = NonNullable<Outgoing["file"]>;

export function outgoingFolder(home: string): string {
  return join(home, "outgoing");
}

/** The files that wait to be sent to the chat. The newest stay afterwards, for the dashboard to serve. */
export class OutgoingFiles {
  constructor(
    private readonly chat: ChatPort,
    private readonly folder: Folder,
    private readonly secrets: Secrets,
  ) {}

  /** Saves the content out of the agent's reach, so that the file cannot change while it waits in the outbox. */
  async keep(name: string, content: string | Buffer, id = randomId()): Promise<OutgoingFile> {
    const folder = outgoingFolder(this.folder.home);
    const path = join(folder, `${id}-${name.slice(-60)}`);
    await mkdir(folder, { recursive: true });
    await this.secrets.learn(this.folder.path);
    await writeFile(path, typeof content === "string" ? this.secrets.mask(content) : content);
    const inUse = this.chat.state().outbox.flatMap(({ file }) => file?.path ?? []);
    await keepNewest(folder, KEPT_FILES, inUse);
    return { path, name };
  }

  /** `note` ends the file's caption, and says so if the copy differs from the file. */
  async copy(path: string): Promise<{ file: OutgoingFile; note: string }> {
    const real = await (await this.folder.workspace()).resolve(path, "read");
    if (!existsSync(real)) throw new Refusal(`There is no file ${path} in ${this.folder.path}.`);
    const { bytes, size } = await readStart(real, MAX_MEGABYTES * 1e6);
    if (size === 0) throw new Refusal(`${path} is empty, and chats take no empty files.`);
    if (size > bytes.length) throw new Refusal(`${path} is over ${MAX_MEGABYTES} MB. Compress or split it first.`);
    const text = isUtf8(bytes) ? bytes.toString() : undefined;
    const file = await this.keep(basename(real), text ?? bytes);
    return { file, note: text && this.secrets.mask(text) !== text ? "\nSecrets are masked in this copy." : "" };
  }
}
