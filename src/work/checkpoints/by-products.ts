import { join } from "node:path";
import { z } from "zod";
import { fingerprint } from "../../util/text.ts";
import { inspect } from "../../workspace/paths.ts";
import { readRecord, writeRecord } from "../../workspace/records.ts";
import type { Folder } from "../folder.ts";

/** The files beyond this many count as work. Well-known output takes no room. */
const MAX_NOTED = 20_000;
/** What a test run writes beside a manifest. The agent runs the tests too, so this is output whoever has started them. */
const OUTPUT: readonly [manifest: string, path: RegExp][] = [
  ["Cargo.toml", /^(.*\/)?target\/((debug|release|tmp)\/|(CACHEDIR\.TAG|\.rust(c_info|doc_fingerprint)\.json)$)/],
  ["pom.xml", /^(.*\/)?target\/((test-)?classes|generated-(test-)?sources|maven-status|surefire(-reports)?)\//],
  ["package.json", /^(.*\/)?coverage\/((tmp|lcov-report)\/|(lcov\.info|coverage-final\.json|clover\.xml)$)/],
];

const notedSchema = z.array(z.tuple([z.string(), z.number()])).catch([]);

/**
 * The files that gates and installs have made in the folder, and that nobody else has written since. Each is noted with
 * the time at which a gate last wrote it. The note outlasts the goal, as the files do.
 */
export class ByProducts {
  constructor(private readonly folder: Folder) {}

  /** Gives a test for a path in the folder. Ask it only of files that are not the project's own yet. */
  recognise(): (path: string) => boolean {
    const untouched = new Set(this.untouched());
    return (path) => untouched.has(path) || this.isOutput(path);
  }

  /** Call before gates run, and give the result to `note` afterwards. */
  untouched(): string[] {
    const noted = notedSchema.parse(readRecord(this.file).files);
    return noted.filter(([path, at]) => this.writtenAt(path) === at).map(([path]) => path);
  }

  note(untouched: readonly string[], added: readonly string[]): void {
    const paths = [...new Set([...untouched, ...added.filter((path) => !this.isOutput(path))])].slice(0, MAX_NOTED);
    if (paths.length > 0) writeRecord(this.file, { files: paths.map((path) => [path, this.writtenAt(path) ?? 0]) });
  }

  private isOutput(path: string): boolean {
    return OUTPUT.some(([manifest, pattern]) => {
      const match = pattern.exec(path);
      return match !== null && inspect(join(this.folder.path, match[1] ?? "", manifest)) !== undefined;
    });
  }

  private writtenAt(path: string): number | undefined {
    return inspect(join(this.folder.path, path))?.mtimeMs;
  }

  private get file(): string {
    return join(this.folder.home, `by-products-${fingerprint(this.folder.path)}.json`);
  }
}
