import { lstatSync, mkdirSync, readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fingerprint } from "../../util/text.ts";
import { inspect, isInside, realPath } from "../paths.ts";
import { type Rule, rulesFor } from "./access.ts";

/** Where services such as Docker and the session bus listen, and where hosts mount secrets. */
const SOCKET_FOLDERS = ["/run", "/var/run", "/var/snap/lxd", "/var/lib/lxd", "/var/lib/incus"];
export const TEMPORARY_FOLDERS: string[] = ["/tmp", "/var/tmp"];

/** The rules that every Linux back end starts from. Name resolution's file often leads into a socket folder. */
export function linuxRules(): Rule[] {
  return [...rulesFor("hidden", SOCKET_FOLDERS), ...rulesFor("read", ["/etc/resolv.conf"])];
}

/** Version managers such as fnm put links on the PATH that lie in folders which the sandbox replaces. */
export function visibleSearchPath(path: string): string {
  const replaced = [...SOCKET_FOLDERS, ...TEMPORARY_FOLDERS];
  const visible = (entry: string): string => (replaced.some((each) => isInside(entry, each)) ? realPath(entry) : entry);
  return path.split(delimiter).map(visible).join(delimiter);
}

/**
 * A short link to `folder`, or `folder` itself if none can be made. Tools make Unix sockets in TMPDIR, and a socket's
 * path holds about 100 bytes, most of which the path of a chat's folder would use up.
 */
export function shortPathTo(folder: string): string {
  const links = `/tmp/goalpost-links-${process.getuid?.()}`;
  const link = join(links, fingerprint(folder));
  try {
    mkdirSync(links, { recursive: true, mode: 0o700 });
    const found = lstatSync(links);
    if (!found.isDirectory() || found.uid !== process.getuid?.()) return folder;
    if (inspect(link)) return readlinkSync(link) === folder ? link : folder;
    // The links of deleted chats and copies lead nowhere.
    for (const name of readdirSync(links)) {
      if (!inspect(realPath(join(links, name)))) rmSync(join(links, name), { force: true });
    }
    symlinkSync(folder, link);
    return link;
  } catch {
    return folder;
  }
}
