import { join, relative } from "node:path/posix";
import { parse as parseToml } from "smol-toml";
import { z } from "zod";
import { decodeText } from "../../util/decode.ts";
import { foldersOf } from "../../util/file-names.ts";
import { parseJson } from "../../util/text.ts";
import type { Trees } from "../../workspace/checkpoints/types.ts";

const MAX_FILE_BYTES = 8 * 1024 * 1024;

/** A table that is missing or has another shape counts as empty. */
export const tableSchema: z.ZodType<Record<string, unknown>> = z.record(z.string(), z.unknown()).catch({});
export const textsSchema: z.ZodType<string[]> = z
  .array(z.unknown())
  .catch([])
  .transform((items) => items.filter((item) => typeof item === "string"));

/** The files of a base. It reads from git and never from the folder, so no edit of the agent's shows here. */
export class Base {
  /** The manifests that could not be parsed. */
  readonly unreadable = new Set<string>();
  private readonly known: Set<string>;
  private readonly folders: Set<string>;
  private readonly texts = new Map<string, Promise<string>>();

  constructor(
    private readonly trees: Pick<Trees, "read">,
    private readonly tree: string,
    readonly paths: readonly string[],
  ) {
    this.known = new Set(paths);
    this.folders = new Set([".", ...paths.flatMap(foldersOf)]);
  }

  has(...parts: string[]): boolean {
    return this.known.has(join(...parts));
  }

  hasFolder(...parts: string[]): boolean {
    return this.folders.has(join(...parts).replace(/\/$/, ""));
  }

  /** The files in a folder and below it, named from there. */
  under(folder: string): string[] {
    const start = folder === "." ? "" : `${folder}/`;
    return this.paths.filter((path) => path.startsWith(start)).map((path) => path.slice(start.length));
  }

  /** "" for a file that is missing or too large. */
  read(...parts: string[]): Promise<string> {
    const path = join(...parts);
    if (!this.has(path)) return Promise.resolve("");
    const text =
      this.texts.get(path) ??
      this.trees
        .read(this.tree, path)
        .then((bytes) => (bytes && bytes.length <= MAX_FILE_BYTES ? decodeText(bytes) : ""));
    this.texts.set(path, text);
    return text;
  }

  json(...parts: string[]): Promise<Record<string, unknown>> {
    return this.table(join(...parts), parseJson);
  }

  toml(...parts: string[]): Promise<Record<string, unknown>> {
    return this.table(join(...parts), (text) => attempt(() => parseToml(text)));
  }

  private async table(path: string, parse: (text: string) => unknown): Promise<Record<string, unknown>> {
    const value = this.has(path) ? parse(await this.read(path)) : {};
    if (value === undefined) this.unreadable.add(path);
    return tableSchema.parse(value);
  }
}

/** Undefined if the parser throws. */
export function attempt(parse: () => unknown): unknown {
  try {
    return parse();
  } catch {
    return undefined;
  }
}

/** The table at a path of keys, such as `tool`, `poetry`. */
export function tableAt(table: unknown, ...keys: string[]): Record<string, unknown> {
  return keys.reduce((outer, key) => tableSchema.parse(outer[key]), tableSchema.parse(table));
}

export function isWithin(folder: string, outer: string): boolean {
  return !relative(`/${outer}`, `/${folder}`).startsWith("..");
}
