import { spawnSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { oneLine } from "../../util/text.ts";
import { ensureRealFolder, findProgram, foldersBetween, inspect, isInside, realPath } from "../paths.ts";
import { type Rule, ruleAt } from "./access.ts";
import type { Confinement, FindSandbox, Place } from "./sandbox.ts";
import { linuxRules, TEMPORARY_FOLDERS } from "./system-paths.ts";

/** Ubuntu turns this restriction on since 24.04. It ships a profile that exempts bubblewrap, but does not load it. */
const APPARMOR_SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const APPARMOR_FIX =
  "AppArmor restricts user namespaces, so load its profile for bubblewrap: `sudo apt-get install apparmor-profiles && sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`.";
const NESTING_FIX = "Use another agent, or allow nested user namespaces on this machine.";
const APPARMOR_NESTING_FIX =
  "AppArmor's profile bwrap-userns-restrict denies that. Use another agent, or replace that profile with `profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }`, which lets any program make user namespaces through bubblewrap.";
const NESTING_PROBE_MS = 5000;
/** The programs of NixOS need this link, although it lies in a hidden folder. */
const SYSTEM_LINKS = ["/run/current-system"];
/** Root cannot start a nested sandbox, so root appears as `nobody` inside. Its rights to files stay the same. */
const AS_NOBODY = ["--unshare-user", "--uid", "65534", "--gid", "65534"];

/** With `private`, the chat's own temporary folder appears at `path`. */
type Mount = Rule | { path: string; access: "private" | "devices" | "processes" };

export const findSandbox: FindSandbox = () => {
  const program = findProgram("bwrap");
  if (!program) return "bubblewrap is not installed";
  let canNest = false;
  return {
    title: "bubblewrap",
    hasNamespaces: true,
    gaps: [],
    confine: (place) => confine(program, place),
    // A failure is not remembered, so that its fix needs no restart.
    whyNoNesting() {
      const fault = canNest ? undefined : probeNesting(program);
      canNest = !fault;
      const fix = apparmorFix() ? APPARMOR_NESTING_FIX : NESTING_FIX;
      return fault && `This agent's own sandbox cannot start inside bubblewrap here (${fault}). ${fix}`;
    },
    advice: apparmorFix,
  };
};

export function apparmorFix(apparmorSwitch: string = APPARMOR_SWITCH): string | undefined {
  return inspect(apparmorSwitch) && readFileSync(apparmorSwitch, "utf8").trim() === "1" ? APPARMOR_FIX : undefined;
}

/** Starts bubblewrap inside itself, with the namespaces that Codex asks for. Returns what went wrong, if anything. */
function probeNesting(program: string): string | undefined {
  const root = ["--ro-bind", "/", "/", "--dev", "/dev"];
  const outer = [...userForNesting(), "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", ...root];
  const inner = [program, "--unshare-user", "--unshare-pid", "--unshare-net", ...root, "--", "/bin/sh", "-c", ":"];
  const { status, stderr, error } = spawnSync(program, [...outer, "--proc", "/proc", "--", ...inner], {
    env: {},
    encoding: "utf8",
    timeout: NESTING_PROBE_MS,
    killSignal: "SIGKILL",
  });
  return status === 0 ? undefined : oneLine(stderr || error?.message || `exit ${status}`, 200);
}

function userForNesting(): string[] {
  return process.getuid?.() === 0 ? AS_NOBODY : [];
}

function confine(
  program: string,
  { home, folder, rules, shared, hasNetwork, standIn, nestsSandbox }: Place,
): Confinement {
  const temporary = join(home, "tmp");
  const emptyFile = join(home, "empty");
  if (!inspect(emptyFile)) writeFileSync(emptyFile, "");

  // No mount may show a part of the real folder through its stand-in.
  const isCovered = ({ path, access }: Mount): boolean =>
    standIn !== undefined && access !== "hidden" && path !== folder && isInside(path, folder);
  const mounts = arrange([
    { path: "/", access: "read" },
    { path: "/dev", access: "devices" },
    { path: "/proc", access: "processes" },
    ...TEMPORARY_FOLDERS.map((path): Mount => ({ path: realPath(path), access: "private" })),
    ...linuxRules(),
    ...rules,
    ...shared,
  ]).filter((mount) => !isCovered(mount));
  const prefix = [program, ...(nestsSandbox ? userForNesting() : [])];
  prefix.push("--unshare-all", ...(hasNetwork ? ["--share-net"] : []), "--die-with-parent", "--cap-drop", "ALL");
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
  return { prefix: [...prefix, ...links, ...sealed, "--chdir", folder, "--"], variables: { TMPDIR: "/tmp" } };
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
