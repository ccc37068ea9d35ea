import { homedir } from "node:os";
import { join } from "node:path";
import { Refusal } from "../../util/errors.ts";
import { ensureRealFolder, isInside, realPath } from "../paths.ts";
import type { SandboxSettings } from "../types.ts";
import { type Rule, ruleAt, rulesFor } from "./access.ts";
import { javaOptions, prepareHome } from "./home.ts";
import type { Confinement, Place, Sandbox } from "./sandbox.ts";
import { TEMPORARY_FOLDERS } from "./system-paths.ts";

export interface Request extends Omit<Place, "shared" | "hasNetwork"> {
  hasOwnNetwork?: boolean;
  /** The folder that `folder` is a copy of. No setting makes it writable. */
  original?: string;
}

/** Adds what is the same in every back end: the commands' own folders, and the paths that the settings share. */
export function confine(
  sandbox: Sandbox,
  settings: SandboxSettings,
  cache: string,
  { hasOwnNetwork, original, ...place }: Request,
): Confinement {
  const whyNoNesting = place.nestsSandbox && sandbox.whyNoNesting?.();
  if (whyNoNesting) throw new Refusal(whyNoNesting);
  const [home, temporary] = [join(place.home, "home"), join(place.home, "tmp")];
  ensureRealFolder(temporary);
  const shared = [...rulesFor("read", settings.readablePaths), ...rulesFor("write", settings.writablePaths)].filter(
    ({ path }) => !original || !isInside(path, original),
  );
  const rules: Rule[] = [
    ...homeAmongTemporaryFiles([...place.rules, ...shared]),
    ...place.rules,
    ...[cache, home, temporary].map((path): Rule => ({ path, access: "write" })),
  ];
  const own = prepareHome(home, cache, [...rules, ...shared]);
  const confinement = sandbox.confine({ ...place, rules, shared, hasNetwork: settings.network && !hasOwnNetwork });
  const variables = { ...own, ...confinement.variables };
  return { prefix: confinement.prefix, variables: { ...variables, JAVA_TOOL_OPTIONS: javaOptions(variables) } };
}

/** A home folder under /tmp must be readable and unwritable, like any other. */
function homeAmongTemporaryFiles(rules: readonly Rule[]): Rule[] {
  const path = realPath(homedir());
  const isThere = TEMPORARY_FOLDERS.map((each) => realPath(each)).some((each) => path !== each && isInside(path, each));
  return isThere && !ruleAt(path, rules) ? [{ path, access: "read" }] : [];
}

/** The temporary folders in which a confined command can reach only the chat's own files. */
export function privateFolders(sandbox: Sandbox | undefined, { writablePaths }: SandboxSettings): string[] {
  const isShared = writablePaths.some((path) =>
    TEMPORARY_FOLDERS.some((each) => isInside(realPath(path), realPath(each))),
  );
  return sandbox?.hasNamespaces && !isShared ? TEMPORARY_FOLDERS : [];
}
