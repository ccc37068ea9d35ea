import { constants, readdirSync } from "node:fs";
import { release } from "node:os";
import { basename, join } from "node:path";
import { grantArgs, launcherPath } from "@deepseek-ai/node-addon-landlock-run";
import { Refusal } from "../../util/errors.ts";
import { findProgram, inspect, isInside, permits, realPath } from "../paths.ts";
import { findInterpreter } from "../process/prepare.ts";
import { type Rule, rulesFor } from "./access.ts";
import type { Confinement, FindSandbox, Place } from "./sandbox.ts";
import { linuxRules, shortPathTo, TEMPORARY_FOLDERS } from "./system-paths.ts";

/** Each path is an argument of the launcher, and Linux limits their total size. */
const MAX_GRANTS = 5000;
const DEVICES = ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts"].map((name) => `/dev/${name}`);
const SHARED_FOLDERS = [...TEMPORARY_FOLDERS, "/dev/shm"];
const GAPS = [
  "Commands can see and signal your other processes, Goalpost included.",
  "Commands can connect to Unix sockets, such as Docker's or your desktop session's, and so leave the sandbox on purpose.",
  "/tmp, /var/tmp, /dev/shm and terminals are shared with your other programs and chats.",
  "Commands can change the mode and times of your files anywhere.",
];

export const findSandbox: FindSandbox = (hasNetwork) => landlockOn(release(), launcherPath(), hasNetwork);

export function landlockOn(kernel: string, launcher: string, hasNetwork: boolean): ReturnType<FindSandbox> {
  if (!hasNetwork) return "Landlock cannot cut the network, as GOALPOST_SANDBOX_NETWORK=off asks";
  if (!inspect(launcher)) return "Landlock's launcher, an optional npm package for x64 and arm64, is not installed";
  const isBefore = (version: string): boolean => kernel.localeCompare(version, "en", { numeric: true }) < 0;
  const gaps = [
    ...GAPS,
    ...(isBefore("6.2") ? ["Before Linux 6.2, a program can empty your files anywhere with truncate(2)."] : []),
    ...(isBefore("5.19")
      ? ["Before Linux 5.19, renaming a file into another folder fails, which breaks some builds."]
      : []),
  ];
  return {
    title: "Landlock",
    hasNamespaces: false,
    gaps,
    whyNoNesting: () =>
      "This agent's own sandbox cannot start inside Landlock. Install bubblewrap, or use another agent.",
    confine: (place) => confine(launcher, isBefore("6.10"), place),
    advice: () => "Landlock needs Linux 5.13 or later, with landlock in /sys/kernel/security/lsm.",
  };
}

/** With `warns`, the launcher says on every run that the kernel lacks its newest rights, so its errors are dropped. */
function confine(launcher: string, warns: boolean, place: Place): Confinement {
  const grants = grantsFor(place);
  const pathsTo = (wanted: Rule["access"]): string[] =>
    grants.filter(({ access }) => access === wanted).map(({ path }) => path);
  // `> /dev/stderr` opens the output's pipe again, and the pipe's name lies outside the granted folders.
  const readWrite = [...pathsTo("write"), `/proc/self/fd/${warns ? 9 : 2}`];
  const launch = [launcher, ...grantArgs({ readOnly: pathsTo("read"), readWrite }), "--"];
  const redirect = (how: string): string[] => (warns ? [findInterpreter(), "-c", `exec "$@" ${how}`, "sh"] : []);
  return {
    prefix: [...redirect("9>&2 2>/dev/null"), ...launch, ...redirect("2>&9 9>&-"), ...withoutCapabilities()],
    variables: { TMPDIR: shortPathTo(join(place.home, "tmp")) },
  };
}

/** Root's capabilities would let a command read the gateway's environment. BusyBox's setpriv cannot drop them. */
function withoutCapabilities(): string[] {
  const program = findProgram("setpriv") ?? "/usr/bin/setpriv";
  const canDrop = process.getuid?.() === 0 && inspect(program) && basename(realPath(program)) === "setpriv";
  return canDrop ? [program, "--bounding-set=-all", "--inh-caps=-all", "--"] : [];
}

/** Landlock only grants, and a grant covers all below it. So a folder with a stricter path inside is granted in parts. */
function grantsFor({ folder, rules: own, shared }: Place): Rule[] {
  const wanted: Rule[] = [
    { path: "/", access: "read" },
    ...rulesFor("hidden", ["/dev", ...SHARED_FOLDERS]),
    ...rulesFor("write", DEVICES),
    ...linuxRules(),
    ...own,
    ...shared,
  ];
  const rules = [...new Map(wanted.map((rule) => [rule.path, rule])).values()].filter(needsKeeping);
  const grants = rules.flatMap((rule) => {
    if (rule.access === "hidden") return [];
    const inside = rules.filter(({ path }) => path !== rule.path && isInside(path, rule.path));
    const hidden = inside.filter(({ access }) => access === "hidden");
    if (rule.access === "read") return partsOf(rule, hidden);
    // Nothing can be made at the top of a folder that is granted in parts, so a chat's own folders stay whole.
    if (hidden[0] && rule.path === folder) {
      throw new Refusal(
        `Landlock cannot hide ${hidden[0].path} from commands that work in ${folder}. Work in a folder that does not hold it, move it out, or install bubblewrap.`,
      );
    }
    const isOwn = own.some(({ path, access }) => path === rule.path && access === "write");
    return partsOf(rule, isOwn ? hidden : inside.filter(({ access }) => access !== "write"));
  });
  // A new file can only be made in /tmp if all of /tmp is granted.
  const isOpen = (temporary: Rule): boolean =>
    needsKeeping(temporary) &&
    ![...own, ...shared].some(
      (rule) => rule.access !== "write" && isInside(rule.path, temporary.path) && needsKeeping(rule),
    );
  grants.push(...rulesFor("write", SHARED_FOLDERS).filter(isOpen));
  if (grants.length <= MAX_GRANTS) return grants;
  throw new Refusal(
    `Landlock must name each file beside a hidden one, and there are over ${MAX_GRANTS}. Move files from the top of your home folder, or from beside the settings file, into a subfolder. Or install bubblewrap.`,
  );
}

/** A path that is absent needs no rule, and neither does a hidden file that this user cannot read anyway. */
function needsKeeping({ path, access }: Rule): boolean {
  const found = inspect(path);
  return (
    found !== undefined && (access !== "hidden" || permits(path, found.isDirectory() ? constants.X_OK : constants.R_OK))
  );
}

/** The largest parts of the rule's path that hold none of the `stricter` paths. */
function partsOf({ path, access }: Rule, stricter: readonly Rule[]): Rule[] {
  const inside = stricter.filter((rule) => isInside(rule.path, path));
  if (inside.length === 0) return [{ path, access }];
  if (inside.some((rule) => rule.path === path) || !permits(path, constants.R_OK)) return [];
  return (
    readdirSync(path, { withFileTypes: true })
      // The launcher would follow a link and grant its target, and cannot be given a name that is not UTF-8.
      .filter((entry) => !entry.isSymbolicLink() && !entry.name.includes("\ufffd"))
      .flatMap(({ name }) => partsOf({ path: join(path, name), access }, inside))
  );
}
