import { execFile } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, join, relative } from "node:path";
import { Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import { ensureRealFolder, findProgram, foldersBetween, inspect, isInside, realPath } from "../paths.ts";
import type { SandboxSettings } from "../types.ts";
import { type Rule, ruleAt, rulesFor } from "./access.ts";

const PROBE_TIMEOUT_MS = 5_000;
/** Ubuntu turns this restriction on since 24.04. It ships a profile that exempts bubblewrap, but does not load it. */
const APPARMOR_SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const APPARMOR_FIX =
  "AppArmor restricts user namespaces, so load its profile for bubblewrap: `sudo apt-get install apparmor-profiles && sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`";
/** Where services such as Docker and the session bus listen. A read-only mount would not keep a command out. */
const SOCKET_FOLDERS = ["/run", "/var/run", "/var/snap/lxd", "/var/lib/lxd", "/var/lib/incus"];
/** Name resolution and the programs of NixOS need these paths, although they lead into the socket folders. */
const SYSTEM_FILES = ["/etc/resolv.conf"];
const SYSTEM_LINKS = ["/run/current-system"];
const TEMPORARY_FOLDERS = ["/tmp", "/var/tmp"];
const CACHES = {
  XDG_CACHE_HOME: "",
  npm_config_cache: "npm",
  PNPM_HOME: "pnpm",
  YARN_GLOBAL_FOLDER: "yarn",
  BUN_INSTALL_CACHE_DIR: "bun",
  GOMODCACHE: "go-modules",
  GRADLE_USER_HOME: "gradle",
  CARGO_HOME: "cargo",
};

/** What goes before a command, and into its environment, to confine the command. */
export interface Confinement {
  prefix: string[];
  variables: Record<string, string>;
}

export interface Place {
  /** Holds the commands' own temporary folder. */
  home: string;
  cache: string;
  folder: string;
  rules: readonly Rule[];
  /** Bubblewrap's options for what appears at `folder` instead of the folder itself. */
  standIn?: string[];
  hasOwnNetwork?: boolean;
}

/** With `private`, the chat's own temporary folder appears at `path`. */
type Mount = Rule | { path: string; access: "private" | "devices" | "processes" };

/** The bubblewrap program if it is wanted and works here, and a sentence on how commands run. */
export async function probeSandbox(
  settings: SandboxSettings,
  apparmorSwitch = APPARMOR_SWITCH,
): Promise<{ program?: string; detail: string }> {
  const unconfined = (why: string): { detail: string } => ({
    detail: `Commands run unconfined${settings.network ? "" : " and can use the network"}: ${why}.`,
  });
  if (settings.mode === "off") return unconfined("GOALPOST_SANDBOX is off");
  const program = findProgram("bwrap");
  const problem = program ? await tryOut(program, settings) : "bubblewrap is not installed";
  if (!problem) return { program, detail: `Commands run in bubblewrap${settings.network ? "" : ", without network"}.` };
  const isRestricted = program && (await readFile(apparmorSwitch, "utf8").catch(() => "")).trim() === "1";
  if (settings.mode === "auto") return unconfined(isRestricted ? `${problem}. ${APPARMOR_FIX}` : problem);
  const fix = isRestricted ? APPARMOR_FIX : "Install it and allow user namespaces";
  throw new Refusal(`GOALPOST_SANDBOX is bubblewrap, but ${problem}. ${fix}, or set it to auto.`);
}

function tryOut(program: string, settings: SandboxSettings): Promise<string | undefined> {
  const parameters = [...isolation(settings), "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
  return new Promise((resolve) => {
    execFile(program, [...parameters, "/bin/sh", "-c", ":"], { env: {}, timeout: PROBE_TIMEOUT_MS }, (error, _, said) =>
      resolve(error ? `bubblewrap does not work here (${oneLine(said || error.message, 200)})` : undefined),
    );
  });
}

function isolation(settings: SandboxSettings): string[] {
  return ["--unshare-all", ...(settings.network ? ["--share-net"] : []), "--die-with-parent", "--cap-drop", "ALL"];
}

/** The mounts are worked out for each command, since files to hide come and go. */
export function confine(
  program: string,
  settings: SandboxSettings,
  { home, cache, folder, rules, standIn, hasOwnNetwork }: Place,
): Confinement {
  const temporary = join(home, "tmp");
  const emptyFile = join(home, "empty");
  ensureRealFolder(temporary);
  ensureRealFolder(cache);
  if (!inspect(emptyFile)) writeFileSync(emptyFile, "");

  // No mount may show a part of the real folder through its stand-in.
  const isCovered = ({ path, access }: Mount): boolean =>
    standIn !== undefined && access !== "hidden" && path !== folder && isInside(path, folder);
  const mounts = arrange([
    { path: "/", access: "read" },
    { path: "/dev", access: "devices" },
    { path: "/proc", access: "processes" },
    ...TEMPORARY_FOLDERS.map((path): Mount => ({ path: realPath(path), access: "private" })),
    ...rulesFor("hidden", SOCKET_FOLDERS),
    ...rulesFor("read", SYSTEM_FILES),
    ...rules,
    { path: cache, access: "write" },
    ...rulesFor("read", settings.readablePaths),
    ...rulesFor("write", settings.writablePaths),
  ]).filter((mount) => !isCovered(mount));
  const prefix = [program, ...isolation({ ...settings, network: settings.network && !hasOwnNetwork })];
  const sealed: string[] = [];
  for (const [index, { path, access }] of mounts.entries()) {
    const outer = ruleAt(path, mounts.slice(0, index));
    if (outer?.access === "private") clearMountPoint(temporary, join(temporary, relative(outer.path, path)));
    if (standIn && path === folder) prefix.push(...standIn, path);
    else if (access === "devices") prefix.push("--dev", path);
    else if (access === "processes") prefix.push("--proc", path);
    else if (access === "private") prefix.push("--bind", temporary, path);
    else if (access !== "hidden") prefix.push(access === "write" ? "--bind" : "--ro-bind", path, path);
    else if (!inspect(path)?.isDirectory()) prefix.push("--ro-bind", emptyFile, path);
    else {
      prefix.push("--tmpfs", path);
      sealed.push("--remount-ro", path);
    }
  }
  const links = SYSTEM_LINKS.filter(inspect).flatMap((link) => ["--symlink", realPath(link), link]);
  const caches = Object.entries(CACHES).map(([name, path]) => [name, join(cache, path)]);
  const maven = process.env.MAVEN_OPTS ? {} : { MAVEN_OPTS: `-Dmaven.repo.local=${join(cache, "maven")}` };
  return {
    prefix: [...prefix, ...cargoSettings(cache), ...links, ...sealed, "--chdir", folder, "--"],
    variables: { ...Object.fromEntries(caches), ...maven, TMPDIR: "/tmp", ...visibleSearchPath() },
  };
}

/** Root cannot start a nested sandbox, so root appears as `nobody` inside. Its rights to files stay the same. */
export function allowingNesting([program = "", ...options]: readonly string[]): string[] {
  return [
    program,
    ...(process.getuid?.() === 0 ? ["--unshare-user", "--uid", "65534", "--gid", "65534"] : []),
    ...options,
  ];
}

/** Cargo keeps its settings, such as a mirror, in the same folder as its cache. */
function cargoSettings(cache: string): string[] {
  const settings = realPath(join(process.env.CARGO_HOME || join(homedir(), ".cargo"), "config.toml"));
  if (!inspect(settings)?.isFile()) return [];
  const point = join(cache, CACHES.CARGO_HOME, "config.toml");
  clearMountPoint(cache, point);
  return ["--ro-bind", settings, point];
}

/** The temporary folders in which a confined command can reach only the chat's own files. */
export function privateFolders({ writablePaths }: SandboxSettings): string[] {
  const isShared = writablePaths.some((path) =>
    TEMPORARY_FOLDERS.some((each) => isInside(realPath(path), realPath(each))),
  );
  return isShared ? [] : TEMPORARY_FOLDERS;
}

/** Version managers such as fnm put links on the PATH that lie in folders which the sandbox replaces. */
function visibleSearchPath(): { PATH?: string } {
  const replaced = [...SOCKET_FOLDERS, ...TEMPORARY_FOLDERS];
  const visible = (entry: string): string => (replaced.some((each) => isInside(entry, each)) ? realPath(entry) : entry);
  return process.env.PATH ? { PATH: process.env.PATH.split(delimiter).map(visible).join(delimiter) } : {};
}

/** Sorts outer mounts before inner mounts, and drops mounts with nothing to show or to hide. */
function arrange(wanted: readonly Mount[]): Mount[] {
  const lastPerPath = [...new Map(wanted.map((mount) => [mount.path, mount])).values()];
  const mounts: Mount[] = [];
  for (const mount of lastPerPath.sort((a, b) => a.path.length - b.path.length)) {
    const outer = ruleAt(mount.path, mounts);
    const isOutOfSight = outer?.access === "hidden" || outer?.access === "private";
    if (!inspect(mount.path) || (mount.access === "hidden" && isOutOfSight)) continue;
    if (outer?.access === "write" && mount.access === "hidden") {
      // A mount point cannot be renamed, so no command can move a hidden file to where the next command would see it.
      mounts.push(...foldersBetween(outer.path, mount.path).map((path): Mount => ({ path, access: "write" })));
    }
    mounts.push(mount);
  }
  return mounts;
}

/** Bubblewrap creates missing mount points, and must not follow a link that an earlier command left on the way. */
function clearMountPoint(writable: string, point: string): void {
  for (const folder of foldersBetween(writable, point)) ensureRealFolder(folder);
  if (inspect(point)?.isSymbolicLink()) rmSync(point);
}
