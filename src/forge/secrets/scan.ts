import { relative } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import type { Mirror } from "../git/mirror.ts";
import type { RepoContext } from "../git/site.ts";
import { decodeBase64In, unpack } from "./archives.ts";
import { readBlobs } from "./blobs.ts";
import { detect, isKeyFile, type Sign } from "./detect.ts";
import { knownSecrets } from "./known.ts";

/** Matches `:100644 100644 <old id> <new id> M`, and the path after it, unless the entry is a submodule. */
const CHANGE = /:\d+ (?!160000)\d+ \w+ (\w+) \w\0([^\0]+)\0/g;

export interface Finding extends Pick<Sign, "reason" | "isOwn"> {
  path: string;
  /** The id of the file's exact contents. */
  blob: string;
}

/** The files with secrets that a commit of `tree` would give the host. `parents` are commits that the host has. */
export async function findSecrets(
  { chat: { secrets }, repository: { path: root } }: RepoContext,
  mirror: Mirror,
  tree: string,
  parents: readonly string[],
): Promise<Finding[]> {
  const files = await newFiles(mirror, tree, parents);
  if (files.length === 0) return [];
  await secrets.learn(root);
  const envFiles = secrets.filesIn(root);
  // An env file that is committed, such as `.env.test`, is not private.
  const names = envFiles.map(({ path }) => `:(literal)${relative(root, path)}`);
  const listed = names.length > 0 ? await mirror.git(["ls-tree", "--name-only", "-z", tree, "--", ...names]) : "";
  const committed = new Set(listed.split("\0"));
  const privateFiles = envFiles.filter(({ path }) => !committed.has(relative(root, path)));
  const findKnown = knownSecrets(secrets.own, privateFiles, root);

  const suspects = files.map((file) => ({ ...file, signs: [] as Sign[] }));
  await readBlobs(
    mirror,
    files.map(({ blob }) => blob),
    async (index, piece) => {
      const { path, signs } = suspects[index] as (typeof suspects)[number];
      // Without its NULs, ASCII in UTF-16 reads like any other text.
      const text = Buffer.concat([piece, unpack(piece)])
        .toString()
        .replaceAll("\0", "");
      signs.push(...findKnown(path, text), ...(await detect(path, text)), ...findKnown(path, decodeBase64In(text)));
      await letOthersRun();
    },
  );
  const flagged = suspects.filter(({ path, signs }) => signs.length > 0 || isKeyFile(path));
  if (flagged.length === 0) return [];

  const blobsOnHost = (await Promise.all(parents.map((parent) => mirror.git(["ls-tree", "-r", parent])))).join();
  const isNew = await lackedBy(
    mirror,
    parents,
    flagged.flatMap(({ signs }) => signs),
  );
  return flagged.flatMap(({ path, blob, signs }) => {
    if (blobsOnHost.includes(blob)) return [];
    const fresh = signs.filter(isNew);
    const sign = fresh.find(({ isOwn }) => isOwn) ?? fresh[0];
    if (sign) return [{ path, blob, reason: sign.reason, isOwn: sign.isOwn }];
    return isKeyFile(path) ? [{ path, blob, reason: "is a key file" }] : [];
  });
}

/** The files of `tree` that no parent has in that form. */
async function newFiles(
  mirror: Mirror,
  tree: string,
  parents: readonly string[],
): Promise<{ path: string; blob: string }[]> {
  const changes: Map<string, string>[] = [];
  for (const parent of parents) {
    const output = await mirror.git(["diff-tree", "-r", "-z", "--no-renames", "--diff-filter=d", parent, tree]);
    changes.push(new Map([...output.matchAll(CHANGE)].map(([, blob = "", path = ""]) => [path, blob])));
  }
  return [...(changes[0] ?? [])]
    .filter(([path]) => changes.every((changed) => changed.has(path)))
    .map(([path, blob]) => ({ path, blob }));
}

/** Gives a test for whether a sign has evidence that none of the commits holds. */
async function lackedBy(mirror: Mirror, commits: readonly string[], signs: Sign[]): Promise<(sign: Sign) => boolean> {
  const linesOf = ({ evidence }: Sign): string[] => evidence.flatMap((text) => text.split(/[\r\n]+/)).filter(Boolean);
  // The values go through standard input, since any user of the machine can read a program's arguments.
  const input = [...new Set(signs.flatMap(linesOf))].join("\n");
  const words = ["grep", "--text", "-F", "-o", "-h", "-f", "-", ...commits, "--"];
  const held = input && (await mirror.git(words, { input, mayDiffer: true }));
  return (sign) => linesOf(sign).some((line) => !held.includes(line));
}
