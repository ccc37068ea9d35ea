import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { foldersBetween, inspect, realPath } from "../paths.ts";
import { type Rule, rulesFor } from "./access.ts";
import type { Confinement, FindSandbox, Place } from "./sandbox.ts";
import { shortPathTo, TEMPORARY_FOLDERS } from "./system-paths.ts";

const PROGRAM = "/usr/bin/sandbox-exec";
const GAPS = [
  "Commands can see your other processes, and may be able to read their environment, Goalpost's included.",
  "Commands can use macOS services, and the keychain decides for itself what it gives them.",
  "/tmp, your folder in /var/folders and terminals are shared with your other programs and chats.",
  "A process that leaves its process group is not ended by /stop.",
];
const NO_NESTING =
  "This agent's own sandbox cannot start inside Seatbelt. Use another agent, or set GOALPOST_SANDBOX=off, which leaves gates unconfined.";
/** In a profile, the last rule that matches decides. */
const OPENING = [
  "(version 1)",
  "(allow default)",
  "(deny file-write*)",
  '(allow file-write* (regex #"^/dev/(null|zero|u?random|tty|ttys[0-9]+|ptmx|dtracehelper|stdout|stderr|fd/[0-9]+)$"))',
  "(deny signal)",
  "(allow signal (target same-sandbox))",
  // Each of these has another program do something outside the sandbox.
  "(deny appleevent-send lsopen job-creation)",
  "(deny network*)",
];
const NETWORK = [
  "(allow network*)",
  '(deny network-outbound (remote unix-socket (path-regex #"^/")))',
  '(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))',
];

export const findSandbox: FindSandbox = () =>
  inspect(PROGRAM)
    ? { title: "Seatbelt", hasNamespaces: false, gaps: GAPS, whyNoNesting: () => NO_NESTING, confine }
    : `${PROGRAM} is missing`;

export function confine({ home, rules: own, shared, hasNetwork }: Place): Confinement {
  const paths: string[] = [];
  // Paths are passed as parameters, so that no name can be read as a part of the profile.
  const parameter = (path: string): string => {
    if (!paths.includes(path)) paths.push(path);
    return `(param "P${paths.indexOf(path)}")`;
  };
  const linesFor = ({ path, access }: Rule): string[] => {
    const below = `(subpath ${parameter(path)})`;
    if (access === "hidden") return [`(deny file-read* file-write* ${below})`];
    if (access === "read") return [`(allow file-read* ${below})`, `(deny file-write* ${below})`];
    return [
      `(allow file-read* file-write* ${below})`,
      `(allow network-bind network-inbound (local unix-socket ${below}))`,
      `(allow network-outbound (remote unix-socket ${below}))`,
    ];
  };
  const wanted = [...rulesFor("write", [...TEMPORARY_FOLDERS, ...usersTemporaryFolder()]), ...own, ...shared];
  const rules = [...new Map(wanted.map((rule) => [rule.path, rule])).values()].sort(
    (a, b) => a.path.length - b.path.length,
  );
  // Rules go by path, so renaming a folder above a protected file would take the file out of its rule.
  const above = rules.flatMap(({ path, access }) =>
    access !== "write" && inspect(path) ? foldersBetween("/", path) : [],
  );
  const profile = [
    ...OPENING,
    ...(hasNetwork ? NETWORK : []),
    ...rules.flatMap(linesFor),
    ...[...new Set(above)].map((path) => `(deny file-write-unlink (literal ${parameter(path)}))`),
    // Resolving a path looks at each folder above it, and a chat's folders lie in the hidden data folder.
    "(allow file-read-metadata)",
  ];
  return {
    prefix: [PROGRAM, "-p", profile.join("\n"), ...paths.map((path, index) => `-DP${index}=${path}`), "--"],
    variables: { TMPDIR: shortPathTo(join(home, "tmp")) },
  };
}

/** Apple's tools ask the system for the user's temporary and cache folders, whatever TMPDIR says. */
function usersTemporaryFolder(): string[] {
  const folder = realPath(tmpdir());
  // Matches /private/var/folders/zz/abc123/T.
  return /^\/private\/var\/folders\/[^/]+\/[^/]+\/T$/.test(folder) ? [dirname(folder)] : [];
}
