import { EventEmitter } from "node:events";
import { join } from "node:path";
import type { Log } from "../util/log.ts";
import { createMask, type Mask } from "../util/secrets.ts";
import { fingerprint } from "../util/text.ts";
import { removeAbandonedCopies } from "./copies/places.ts";
import type { WatchOptions } from "./limits/watch.ts";
import { realPath } from "./paths.ts";
import { withoutSecrets } from "./process/environment.ts";
import { Orphans } from "./process/orphans.ts";
import { type ChosenSandbox, chooseSandbox } from "./sandbox/choose.ts";
import type { ProjectWorkspace, SandboxSettings } from "./types.ts";

const MAX_READABLE_NAME = 60;

export interface WorkspacesOptions {
  dataDir: string;
  sandbox: SandboxSettings;
  secrets: string[];
  /** Masks what commands print, and diffs. The default mask hides `secrets`. */
  mask?: Mask;
  settingsFile?: string;
  hiddenPaths?: string[];
  limits?: WatchOptions["limits"];
  log: Log;
}

export interface Workspaces {
  readonly confinement: Omit<ChosenSandbox, "sandbox"> & { confined: boolean };
  /** This process's environment without its secrets. */
  readonly environment: Record<string, string>;
  /** What a chat must hear about its commands, such as that one was ended for filling the disk. */
  readonly notices: EventEmitter<{ notice: [chat: string, markdown: string] }>;
  /** The chat's own folder in the data folder. */
  home(chat: string): string;
  /** `folder` defaults to `workspace` in the chat's home. */
  open(chat: string, folder?: string): Promise<ProjectWorkspace>;
  /** Ends the commands and deletes the project copies that a dead Goalpost left. Resolves to the number of commands. */
  endOrphans(): Promise<number>;
}

export async function createWorkspaces(options: WorkspacesOptions): Promise<Workspaces> {
  const { sandbox, settingsFile, hiddenPaths = [], mask = createMask(options.secrets), log } = options;
  const { sandbox: backEnd, state, detail } = await chooseSandbox(sandbox);
  const dataDir = realPath(options.dataDir);
  const chats = join(dataDir, "chats");
  const environment = withoutSecrets(process.env, options.secrets, sandbox.sharedVariables);
  const ownPaths = [dataDir, ...(settingsFile ? [settingsFile] : []), ...hiddenPaths];
  const orphans = new Orphans(dataDir);
  const homeOf = (chat: string): string =>
    join(chats, `${chat.replace(/\W+/g, "-").slice(0, MAX_READABLE_NAME)}-${fingerprint(chat)}`);

  const notices: Workspaces["notices"] = new EventEmitter();
  const tell = (chat: string, markdown: string): void => void notices.emit("notice", chat, markdown);
  const parts = { tell, dataDir, chats, homeOf, ownPaths, sandbox, backEnd, environment, orphans, mask, log };
  let opener: Promise<Workspaces["open"]> | undefined;
  const open: Workspaces["open"] = async (chat, folder) => {
    // Commands and checkpoints load late, so that the first poll does not wait for them.
    opener ??= import("./open.ts").then(({ openerOf }) => openerOf({ ...parts, limits: options.limits }));
    return (await opener)(chat, folder);
  };

  const endOrphans = (): Promise<number> => orphans.end().finally(() => void removeAbandonedCopies(dataDir));
  const confinement = { confined: state === "confined", state, detail };
  return { confinement, environment, notices, home: homeOf, open, endOrphans };
}
