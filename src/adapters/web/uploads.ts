import { randomBytes } from "node:crypto";
import { mkdir, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, Refusal } from "../../util/errors.ts";
import type { Attachment } from "../adapter.ts";

const KEPT_FILES = 50;
const KEPT_MS = 24 * 3_600_000;
/** Matches `1767225600000-9f86d081884c7d65`: the upload's time, so that names sort by age, then random digits. */
const ID = /^\d{13,}-[\da-f]{16}$/;
const PHOTO = /\.(png|jpe?g|gif|webp)$/i;
/** The prefix that tells the gateway that a file is an upload, whichever platform's chat it was sent to. */
const REFERENCE = "web:";

/** The files that were uploaded for a message. They are on disk, since a message may wait through a restart. */
export class Uploads {
  private readonly folder: string;

  constructor(dataDir: string) {
    this.folder = join(dataDir, "uploads");
  }

  /** Stores the file and resolves to its id. Also deletes old uploads. */
  async keep(bytes: Buffer): Promise<string> {
    const id = `${Date.now()}-${randomBytes(8).toString("hex")}`;
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await writeFile(join(this.folder, id), bytes);
    const newestFirst = (await readdir(this.folder)).sort().reverse();
    const old = newestFirst.filter(
      (name, index) => index >= KEPT_FILES || Number.parseInt(name, 10) < Date.now() - KEPT_MS,
    );
    await Promise.all(old.map((name) => rm(join(this.folder, name), { force: true })));
    return id;
  }

  async attach({ id, name }: { id: string; name: string }): Promise<Attachment> {
    const { size } = await this.use(id, name, (path) => stat(path));
    return { kind: PHOTO.test(name) ? "photo" : "document", name, size, reference: REFERENCE + id };
  }

  read({ reference, name }: Attachment): Promise<Buffer> {
    return this.use(reference.slice(REFERENCE.length), name, (path) => readFile(path));
  }

  private async use<Result>(id: string, name: string, act: (path: string) => Promise<Result>): Promise<Result> {
    const gone = new Refusal(`${name} was not uploaded, or is no longer kept. Attach it again.`);
    if (!ID.test(id)) throw gone;
    return act(join(this.folder, id)).catch((error) => Promise.reject(codeOf(error) === "ENOENT" ? gone : error));
  }
}
