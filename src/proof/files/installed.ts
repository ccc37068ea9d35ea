import { isCache } from "../../workspace/checkpoints/kept/made.ts";
import type { FileChange } from "../../workspace/checkpoints/types.ts";
import type { ListedFile } from "../../workspace/types.ts";

/** Matches the file that an installer writes last, such as `node_modules/.package-lock.json` or pip's `RECORD`. */
const LAST_WRITTEN =
  /(^|\/)(node_modules\/(\.package-lock\.json|\.modules\.yaml|\.yarn-integrity|\.yarn-state\.yml|\.bin\/[^/]+)|[^/]+\.dist-info\/[^/]+|vendor\/(modules\.txt|autoload\.php))$/;
/** Matches `node_modules/@scope/name` in a path, and takes the innermost package. */
const PACKAGE =
  /^(?:.*\/)?(?:node_modules\/(?:\.bin\/|@[^/]+\/)?[^/]+|site-packages\/[^/]+|vendor\/(?:[^/]+\/){0,2}[^/]+)/;
/** Matches what pip writes into the project itself, such as `shop.egg-info/PKG-INFO`. */
const BESIDE_SOURCE = /\.egg-info\/|(^|\/)_version\.py$/;
const SCRIPT = /\.([cm]?js|py)$/;
/** An installer writes a package's files in one go. */
const ONE_GO_MS = 10_000;

/**
 * The `written` files that an installer wrote, and nobody has touched since: their whole package was written at once,
 * and the installer's own last file came after. No command can set a file's change time back.
 */
export function installedAmong(written: readonly ListedFile[], all: readonly ListedFile[]): Set<string> {
  const endedAt = written.reduce(
    (last, file) => (LAST_WRITTEN.test(file.path) ? Math.max(last, file.changedAt) : last),
    0,
  );
  if (endedAt === 0) return new Set();
  const environments = all.flatMap(({ path }) => /^(.*\/)pyvenv\.cfg$/.exec(path)?.[1] ?? []);
  const since = written.reduce((first, { changedAt }) => Math.min(first, changedAt), Infinity);
  const times = new Map<string, number[]>();
  for (const { path, changedAt } of all) {
    const name = PACKAGE.exec(path)?.[0];
    if (name && !isCache(path, false)) (times.get(name) ?? times.set(name, []).get(name))?.push(changedAt);
  }
  for (const each of times.values()) each.sort((a, b) => a - b);
  const isInstalled = ({ path, changedAt }: ListedFile): boolean => {
    const ofPackage = times.get(PACKAGE.exec(path)?.[0] ?? "");
    if (!ofPackage) return BESIDE_SOURCE.test(path) || environments.some((folder) => path.startsWith(folder));
    const [first = 0, middle = 0] = [ofPackage[0], ofPackage[(ofPackage.length - 1) >> 1]];
    return first >= since && changedAt <= endedAt && !(SCRIPT.test(path) && changedAt > middle + ONE_GO_MS);
  };
  return new Set(written.filter(isInstalled).map(({ path }) => path));
}

/** A project without ignore rules has its installs among its changes. They stay on every copy, as ignored ones do. */
export function withoutInstalls(changes: readonly FileChange[]): FileChange[] {
  const added = changes.filter(({ kind }) => kind === "added").map(({ path }) => path);
  const roots = new Set(
    added.flatMap((path) =>
      LAST_WRITTEN.test(path) || path.endsWith("/pyvenv.cfg")
        ? (/^(.*?node_modules\/|.*\/(?=pyvenv\.cfg$))/.exec(path)?.[0] ?? [])
        : [],
    ),
  );
  return changes.filter(({ path, kind }) => kind !== "added" || ![...roots].some((root) => path.startsWith(root)));
}
