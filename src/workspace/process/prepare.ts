import { mkdirSync } from "node:fs";
import { Refusal } from "../../util/errors.ts";
import { ensureRealFolder, findProgram, realPath } from "../paths.ts";
import { type Rule, rulesFor } from "../sandbox/access.ts";
import type { Confinement } from "../sandbox/sandbox.ts";
import type { AttachOptions } from "../types.ts";
import { NON_INTERACTIVE } from "./environment.ts";

/** Where a workspace's commands run. */
export interface Surroundings {
  folder: string;
  /** The commands work on a copy, whose files the chat's background servers do not serve. */
  isCopy?: boolean;
  scratchpad: string;
  outputFolder: string;
  /** The real path of the commands' own temporary folder. */
  temporaryFolder: string;
  environment: Record<string, string>;
  /** Absent with the sandbox off. Throws a `Refusal` when the command cannot be confined. */
  confine?: (more: readonly Rule[], hasOwnNetwork?: boolean, nestsSandbox?: boolean) => Confinement;
  /** The sandbox gives each command its own process ids, so no process outlives the command's first. */
  isolatesProcesses: boolean;
  /** Commands use the host's network, and the sandbox can give one a private loopback instead. */
  offersOwnNetwork: boolean;
}

export interface Wanted {
  attached?: AttachOptions;
  variables?: Record<string, string>;
  /** Only where the surroundings offer it. */
  hasOwnNetwork?: boolean;
}

/** The words and the environment that run `command`. */
export function prepare(
  shell: Surroundings,
  command: string,
  { attached, variables: extra, hasOwnNetwork }: Wanted,
): { words: string[]; variables: Record<string, string> } {
  if (realPath(shell.folder) !== shell.folder) {
    throw new Refusal(`${shell.folder} has been replaced by a symbolic link.`, "Pick a folder again with /cd.");
  }
  // An earlier command may have deleted these folders.
  mkdirSync(shell.folder, { recursive: true });
  ensureRealFolder(shell.scratchpad);
  ensureRealFolder(shell.outputFolder);
  const confinement = shell.confine?.(
    [
      ...rulesFor("read", [...(attached?.readable ?? []), ...(attached?.folder ? [shell.folder] : [])]),
      ...rulesFor("write", attached?.writable ?? []),
    ],
    hasOwnNetwork,
    attached?.nestsSandbox,
  );
  const variables: Record<string, string> = {
    // Git's last resort for an author, so that a commit works on a server where none is configured.
    EMAIL: "goalpost@localhost",
    ...shell.environment,
    ...NON_INTERACTIVE,
    ...confinement?.variables,
    ...attached?.variables,
    ...extra,
    PWD: shell.folder,
    GOALPOST_SCRATCHPAD: shell.scratchpad,
  };
  // Of two values for one property Java takes the last, so the user's own options win.
  const java = [confinement?.variables.JAVA_TOOL_OPTIONS, shell.environment.JAVA_TOOL_OPTIONS];
  if (java.every(Boolean)) variables.JAVA_TOOL_OPTIONS = java.join(" ");
  return { words: [...(confinement?.prefix ?? []), findInterpreter(), "-c", "--", command], variables };
}

export function findInterpreter(): string {
  return findProgram("bash") ?? "/bin/sh";
}
