import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { messageOf, Refusal } from "../util/errors.ts";
import { rightOfWay } from "../util/right-of-way.ts";
import { fingerprint, randomId } from "../util/text.ts";
import { claimAround } from "./checkout-claims.ts";
import { GitCheckpoints } from "./checkpoints/index.ts";
import { Repository } from "./checkpoints/repository.ts";
import { CommitStore } from "./commit-store.ts";
import { Watch, type WatchOptions } from "./limits/watch.ts";
import { runApart } from "./network/index.ts";
import { ensureRealFolder, isInside, realPath } from "./paths.ts";
import { Background } from "./process/background.ts";
import { Launcher } from "./process/launcher.ts";
import { capOutput, saveOutput } from "./process/output.ts";
import { Running } from "./process/running.ts";
import { attach, type Shell } from "./process/shell.ts";
import { type Rule, resolveAllowed, rulesFor, sharedSkillFolders } from "./sandbox/access.ts";
import { confine, privateFolders, type Request } from "./sandbox/confine.ts";
import { credentialPaths } from "./sandbox/credentials.ts";
import type { Sandbox } from "./sandbox/sandbox.ts";
import type { ProjectWorkspace, SandboxSettings, Workspace } from "./types.ts";

/** What the workspaces of all chats share. */
interface Parts extends Pick<Shell, "environment" | "orphans" | "mask" | "log">, Pick<WatchOptions, "limits"> {
  dataDir: string;
  /** The folder that holds each chat's home. */
  chats: string;
  homeOf(chat: string): string;
  /** Goalpost's own data and settings, which commands must not see. */
  ownPaths: readonly string[];
  sandbox: SandboxSettings;
  tell(chat: string, markdown: string): void;
  /** Absent with the sandbox off. */
  backEnd: Sandbox | undefined;
}

/** Gives the function that puts a chat's workspace together. */
export function openerOf(parts: Parts): (chat: string, wanted?: string) => Promise<ProjectWorkspace> {
  const { dataDir, chats, homeOf, sandbox, backEnd, environment, orphans, mask, log } = parts;
  const hidden = rulesFor("hidden", [...parts.ownPaths, ...credentialPaths()]);
  const hiddenFromCheckpoints = hidden.map(({ path }) => path);
  const hasNamespaces = backEnd?.hasNamespaces === true;
  const launcher = new Launcher();
  const running = new Running(parts.tell);
  const watch = new Watch(parts);
  const thisRun = randomId();
  const backgroundOf = sharedWhileInUse<Background>();
  const checkpointsAt = sharedWhileInUse<GitCheckpoints>();

  return async (chat, wanted) => {
    const home = homeOf(chat);
    const ownFolder = join(home, "workspace");
    const scratchpad = join(home, "scratchpad");
    const outputFolder = join(scratchpad, "output");
    const savedFolder = join(home, "saved");
    const folder = wanted === undefined ? ownFolder : realPath(wanted);
    if (hidden.some(({ path }) => path === folder) || (isInside(folder, chats) && !isInside(folder, ownFolder))) {
      throw new Refusal(`${folder} holds Goalpost's own data or credentials. Pick another folder to work in.`);
    }
    ensureRealFolder(scratchpad);
    try {
      mkdirSync(folder, { recursive: true });
    } catch (error) {
      throw new Refusal(`Cannot work in ${folder} (${messageOf(error)}). Pick another folder.`);
    }

    const { lender, borrows } = claimAround(dataDir, folder) ?? {};
    const rules: Rule[] = [
      ...hidden,
      ...rulesFor("read", sharedSkillFolders(dataDir)),
      ...rulesFor("read", lender && borrows ? [lender] : []),
      { path: folder, access: "write" },
      { path: scratchpad, access: "write" },
      // The gateway writes here, so a confined command must not be able to swap the folder for a link.
      { path: outputFolder, access: "read" },
      { path: savedFolder, access: "read" },
    ];
    const giveWay = (): Promise<void> => rightOfWay.giveWay(chat);
    const shell: Shell = {
      chat,
      running,
      watch,
      temporaryFolder: join(home, "tmp"),
      isolatesProcesses: hasNamespaces,
      offersOwnNetwork: hasNamespaces && sandbox.network,
      folder,
      scratchpad,
      outputFolder,
      environment,
      orphans,
      launcher,
      giveWay,
      mask,
      log,
    };
    const confineAt = backEnd && ((request: Request) => confine(backEnd, sandbox, join(home, "cache"), request));
    if (confineAt) {
      shell.confine = (more, hasOwnNetwork, nestsSandbox) =>
        confineAt({ home, folder, hasOwnNetwork, nestsSandbox, rules: [...rules, ...more] });
    }
    const processes = backgroundOf(chat, () => new Background());
    const snapshots = join(home, "checkpoints", fingerprint(folder));
    const repository = new Repository(snapshots, folder, launcher, giveWay, lender);
    const checkpointOptions = { hidden: hiddenFromCheckpoints, savedFolder, process: thisRun, mask };
    const temporaryFolders = privateFolders(backEnd, sandbox);
    const temporary = { real: join(home, "tmp"), mountedAt: temporaryFolders };
    const workspace: Workspace = {
      folder,
      scratchpad,
      temporaryFolders,
      processes,
      run: (command, limits) => runApart(shell, command, limits),
      start: (command) => processes.start(shell, command),
      attach: (command, wanted) => attach(shell, command, wanted),
      resolve: async (path, access) => resolveAllowed(path, access, folder, rules, temporary),
      capOutput: async (text) => capOutput(text, outputFolder),
      saveOutput: (bytes) => saveOutput(bytes, outputFolder),
    };
    const original = { workspace, shell, rules, dataDir, confine: confineAt, hasNamespaces };
    const copy: ProjectWorkspace["copy"] = async (wanted) =>
      (await import("./copies/index.ts")).makeCopy(original, wanted);
    return {
      ...workspace,
      hidden: hiddenFromCheckpoints.filter((path) => isInside(path, folder)),
      commits: new CommitStore(join(home, "commits"), { launcher, mask }),
      requireCommands: () => void shell.confine?.([]),
      checkpoints: checkpointsAt(repository.path, () => new GitCheckpoints(repository, checkpointOptions)),
      listFiles: async (signal) =>
        (await import("./copies/list-files.ts")).listFiles(folder, hiddenFromCheckpoints, signal),
      copy,
      withCopy: (wanted, use) => copy(wanted).then((made) => use(made).finally(made.discard)),
    };
  };
}

/** Shares one value per key while anything holds the value, so that a chat keeps its processes over a change of folder. */
function sharedWhileInUse<T extends object>(): (key: string, create: () => T) => T {
  const values = new Map<string, WeakRef<T>>();
  const registry = new FinalizationRegistry<string>((key) => values.get(key)?.deref() ?? values.delete(key));
  return (key, create) => {
    const existing = values.get(key)?.deref();
    if (existing) return existing;
    const value = create();
    values.set(key, new WeakRef(value));
    registry.register(value, key);
    return value;
  };
}
