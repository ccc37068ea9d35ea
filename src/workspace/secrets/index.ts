import { existsSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import { maskPasswords } from "../../util/passwords.ts";
import { setRecent } from "../../util/recent.ts";
import { ANCHOR_LENGTH, createMask, type Mask, SHORTEST_SECRET } from "../../util/secrets.ts";
import { fingerprint } from "../../util/text.ts";
import { isInside, realPath } from "../paths.ts";
import { readRecord, recordsIn, writeRecord } from "../records.ts";
import { isTestFile, secretsIn } from "./env-file.ts";
import { EnvFinder } from "./find.ts";

const KEPT_FILES = 500;
const KEPT_VERSIONS = 20;
const DAY_MS = 86_400_000;
const KEPT_MS = 30 * DAY_MS;
const MAX_VALUES = 10_000;

/** An env file, with the texts that it has had, newest first. */
export interface EnvFile {
  path: string;
  versions: string[];
  seenAt: number;
}
const envFileSchema = z.object({ path: z.string(), versions: z.array(z.string()), seenAt: z.number() });

/**
 * What must not leave this machine: Goalpost's own keys, and the values in its projects' env files. A file's texts are
 * kept in the data folder, since a conversation or a copy can hold a value long after the file has lost it.
 */
export class Secrets {
  /** Goalpost's own keys and tokens. */
  own: readonly string[] = [];
  private readonly folder: string;
  private readonly finder = new EnvFinder();
  private known: Map<string, EnvFile> | undefined;
  private readonly parsed = new WeakMap<EnvFile, string[]>();
  private ownMask: Mask = String;
  private fullMask: Mask | undefined;

  constructor(dataDir: string, own: readonly string[]) {
    this.folder = join(dataDir, "secrets");
    this.addOwn(own);
  }

  /** For what users send and what the worker reads. Both must keep a project's values, or commands and edits break. */
  readonly maskOwn: Mask = (text) => this.ownMask(text);

  /** For what goes to a chat, the dashboard, the judge, the log or a pull request. */
  readonly mask: Mask = (text) => {
    this.fullMask ??= createMask([...this.own, ...this.values()], ANCHOR_LENGTH);
    return maskPasswords(this.fullMask(text));
  };

  addOwn(secrets: readonly string[]): void {
    this.own = [...this.own, ...secrets.filter(({ length }) => length >= SHORTEST_SECRET)];
    this.ownMask = createMask(this.own);
    this.fullMask = undefined;
  }

  /** Reads the env files of the project in `folder`. From then on, their values are masked. */
  async learn(folder: string): Promise<void> {
    for (const [path, text] of await this.finder.find(realPath(folder))) {
      const { versions = [], seenAt = 0 } = this.files.get(path) ?? {};
      if (versions[0] === text && seenAt > Date.now() - DAY_MS) continue;
      const file = { path, versions: [...new Set([text, ...versions])].slice(0, KEPT_VERSIONS), seenAt: Date.now() };
      setRecent(this.files, path, file, KEPT_FILES);
      this.fullMask = undefined;
      try {
        writeRecord(join(this.folder, `${fingerprint(path)}.json`), file);
      } catch {
        // On a full disk, the values are still masked until the next restart.
      }
    }
  }

  /** The env files that have been seen in `folder`, including those that are gone. */
  filesIn(folder: string): EnvFile[] {
    return [...this.files.values()].filter(({ path }) => isInside(path, folder));
  }

  private values(): string[] {
    const all = [...this.files.values()].reverse().flatMap((file) => {
      if (!this.parsed.has(file)) this.parsed.set(file, file.versions.flatMap(secretsIn));
      // A local password is often the project's name, and a test's is often a word. Code and messages are full of both.
      const isCommon = (value: string): boolean =>
        file.path.includes(`/${value}/`) || (isTestFile(basename(file.path)) && /^[a-z]{1,12}$/.test(value));
      return this.parsed.get(file)?.filter((value) => !isCommon(value)) ?? [];
    });
    return [...new Set(all)].slice(0, MAX_VALUES);
  }

  /** Oldest first. */
  private get files(): Map<string, EnvFile> {
    if (this.known) return this.known;
    const stored = (existsSync(this.folder) ? recordsIn(this.folder) : []).flatMap((record) => {
      const file = envFileSchema.safeParse(readRecord(record)).data;
      if (file && file.seenAt > Date.now() - KEPT_MS) return [file];
      rmSync(record, { force: true });
      return [];
    });
    const newest = stored.sort((a, b) => a.seenAt - b.seenAt).slice(-KEPT_FILES);
    this.known = new Map(newest.map((file) => [file.path, file]));
    return this.known;
  }
}
