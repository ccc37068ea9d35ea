import { lstat, readdir } from "node:fs/promises";
import { join } from "node:path";
import { readStart } from "../../workspace/files.ts";
import { inspect } from "../../workspace/paths.ts";
import type { Workspace } from "../../workspace/types.ts";
import { type Entry, TooLarge } from "./entry.ts";
import { MAX_XML_BYTES, parseJunit } from "./junit.ts";

const MAX_FOLDERS = 10_000;
const MAX_BYTES = 128 * 2 ** 20;
/** Folders that are large and hold no reports. */
const PASSED_OVER = new Set(
  ".git node_modules .venv venv site-packages __pycache__ vendor classes test-classes incremental .fingerprint".split(
    " ",
  ),
);
/** Matches `core/target/surefire-reports/TEST-CartTest.xml`, and captures the module's folder. */
const JAVA_REPORT = /^(?:(.*)\/)?[^/]+\/(?:surefire-reports|failsafe-reports|test-results\/[^/]+)\/TEST-[^/]+$/;
/** Matches `./mvnw test`. */
const JAVA_BUILD = /\b(mvn|gradle)/;
const JAVA_BUILD_FILES = ["pom.xml", "build.gradle", "build.gradle.kts"];

interface Search {
  workspace: Workspace;
  /** Where the files that commands write really are. On an overlay, it holds no others. */
  realFolder: string;
  command: string;
  since: bigint;
  /** No tests are known yet. Otherwise only Java's reports count, as other files repeat tests under other names. */
  isOnlySource: boolean;
}

/** Reads the JUnit reports that the run wrote into the project. */
export async function readJunitFiles({
  workspace,
  realFolder,
  command,
  since,
  isOnlySource,
}: Search): Promise<Entry[]> {
  const isJava = JAVA_BUILD.test(command) || JAVA_BUILD_FILES.some((name) => inspect(join(workspace.folder, name)));
  if (!isOnlySource && !isJava) return [];
  const paths = await xmlWrittenSince(realFolder, since);
  const ofJava = paths.filter((path) => JAVA_REPORT.test(path));
  const entries: Entry[] = [];
  let total = 0;
  for (const path of ofJava.length > 0 || !isOnlySource ? ofJava : paths) {
    const { bytes, size } = await readStart(await workspace.resolve(path, "read"), MAX_XML_BYTES);
    if (!bytes.includes("<testsuite")) continue;
    total += size;
    if (size > MAX_XML_BYTES || total > MAX_BYTES) throw new TooLarge();
    const module = JAVA_REPORT.exec(path)?.[1] ?? "";
    for (const { parts, outcome } of await parseJunit(bytes.toString()))
      entries.push({ parts: [module, ...parts], outcome });
  }
  return entries;
}

/** Follows no links, and looks into the folders nearest the top first. */
async function xmlWrittenSince(root: string, since: bigint): Promise<string[]> {
  const paths: string[] = [];
  const folders = [""];
  for (const folder of folders) {
    for (const entry of await readdir(join(root, folder), { withFileTypes: true }).catch(() => [])) {
      const path = join(folder, entry.name);
      if (entry.isDirectory() && !PASSED_OVER.has(entry.name) && folders.length < MAX_FOLDERS) folders.push(path);
      if (!entry.isFile() || !path.endsWith(".xml")) continue;
      // A file that is restored from a cache has an old mtime, and one that is dated ahead has an old ctime.
      const { mtimeNs, ctimeNs } = await lstat(join(root, path), { bigint: true });
      if (mtimeNs > since && ctimeNs > since) paths.push(path);
    }
  }
  return paths;
}
