import { unescape as decoded } from "node:querystring";
import type { GitSettings } from "../settings/settings.ts";
import { Refusal } from "../util/errors.ts";

const HOW = "Give owner/name, or an https, ssh or git address, such as https://github.com/owner/name.";
/** Matches `git@github.com:owner/name.git`. */
const SCP = /^([\w][\w.-]*)@([a-z\d][a-z\d.-]*):(?!\/\/)([\w~/][\w./~+-]*)$/i;
/** Matches what a Clone button puts before the address, such as `gh repo clone ` or `vscode://vscode.git/clone?url=`. */
const CLONE_COMMAND =
  /^(?:\$ )?(?:git|gh repo|glab repo|tea) clone(?:\s+--?[\w=-]+)*\s+|^x-github-client:\/\/openRepo\/|^[\w-]+:\/\/\S*?[?&](?:url|checkout\.repo)=(?=https?|ssh|git)/;
/** Matches the start in which an `@` is part of a login, and names no branch: `ssh://git@host` or `git@host:`. */
const AUTHORITY = /^(?:\w+:\/\/[^/]*|[^/@]+@[^/:]+:)?/;
/** Matches the part of a page's path that names a branch, and maybe a file, such as `tree/develop/src`. */
const BRANCH_PAGE =
  /^(?:tree|blob|blame|edit|(?:src|commits|blame)\/branch|commits(?!\/(?:tag|commit)\/)|src(?!\/(?:tag|commit)\/)|branch)\/(.+)$/;
const PULL_PAGE = /^pulls?\/(\d{1,9})(?:\/|$)/;
/** These have no subgroups, so whatever follows owner and name is a page. */
const FLAT_HOSTS = ["github.com", "bitbucket.org", "codeberg.org", "gitea.com"];
/** Their Clone buttons put the user's name before the host. Anywhere else, that part may be a token. */
const NAMING_HOSTS = ["bitbucket.org", "dev.azure.com"];

export interface Remote {
  /** The address to pass to git. */
  address: string;
  name: string;
  /** The same for every address of one repository, such as `github.com/owner/name`. */
  identity: string;
  /** `owner/name`, if the repository is on the host that the token is for. */
  onHost?: string;
  /** What follows an `@`; or what a page shows, which is a branch, tag or commit and maybe a path in it. */
  branch?: string;
  page?: string;
  pull?: number;
  /** The other reading of a long path: a page of a repository with a shorter one. */
  otherwise?: Remote;
}

export function parseRemote(typed: string, { host }: Pick<GitSettings, "host">): Remote {
  const whole = withoutWrapping(typed);
  const [, beforeNumber, number] = /^([\w-]+\/[\w.-]+)#(\d{1,9})$/.exec(whole) ?? [];
  // A page can show a folder such as `@types`.
  const at = /\/(tree|blob|src)\//.test(whole) ? -1 : whole.indexOf("@", AUTHORITY.exec(whole)?.[0].length);
  const branch = at < 0 ? "" : whole.slice(at + 1);
  const text = beforeNumber ?? (at < 0 ? whole : whole.slice(0, at));
  const picked = { ...(branch && { branch }), ...(number && { pull: Number(number) }) };
  const own = new URL(host);
  const [, user, scpHost, scpPath] = SCP.exec(text) ?? [];
  const isShort = /^[\w][\w-]*\/[\w.-]+\/?$/.test(text);
  const isBare = /^[a-z\d][a-z\d-]*(\.[a-z\d-]+)+(:\d+)?\//i.test(text);
  const url = URL.parse(
    scpHost ? `ssh://${user}@${scpHost}/${scpPath}` : isShort ? `${host}/${text}` : isBare ? `https://${text}` : text,
  );
  if (!url?.hostname || url.protocol === "file:" || /\s/.test(text) || url.hostname.startsWith("-"))
    throw new Refusal(`That is no repository's address, and a local path is never taken. ${HOW}`);
  if (FLAT_HOSTS.some((each) => url.hostname === `www.${each}`)) url.hostname = url.hostname.slice("www.".length);
  const isWeb = /^https?:$/.test(url.protocol);
  if (url.password || (isWeb && url.username && !NAMING_HOSTS.includes(url.hostname)))
    throw new Refusal(
      "That address holds a login, which the chat has now seen. Revoke it, and set GOALPOST_GIT_TOKEN instead.",
    );
  if (!["https:", "ssh:", "git:"].includes(url.protocol) && url.origin !== own.origin)
    throw new Refusal(`${url.protocol} is not taken for ${url.host}. ${HOW}`);
  if (!isWeb)
    return {
      ...remoteOf(scpHost ? text : url.href, url.hostname, url.pathname, url.hostname === own.hostname),
      ...picked,
    };

  const ownRoot = url.origin === own.origin ? own.pathname.replace(/\/$/, "") : "";
  const root = url.pathname.startsWith(`${ownRoot}/`) ? ownRoot : "";
  const parts = url.pathname.slice(root.length).split("/").filter(Boolean);
  const cutAt = (length: number, page: string[]): Remote => {
    const path = `/${parts.slice(0, length).join("/")}`;
    return {
      ...remoteOf(url.origin + root + path, url.hostname, path, url.origin === own.origin),
      ...pickedBy(page.join("/")),
      ...picked,
    };
  };
  // GitLab ends a repository's path with `/-/`.
  if (parts.includes("-")) return cutAt(parts.indexOf("-"), parts.slice(parts.indexOf("-") + 1));
  if (parts.length <= 2 || parts.at(-1)?.endsWith(".git")) return cutAt(parts.length, []);
  const asPage = cutAt(2, parts.slice(2));
  const isPage = FLAT_HOSTS.includes(url.hostname) || asPage.page || asPage.pull || parts[2] === "issues";
  return isPage || !isName(parts.at(-1) ?? "") ? asPage : { ...cutAt(parts.length, []), otherwise: asPage };
}

export function withoutLogin(address: string): string {
  return address.replace(/^(https?:\/\/)[^/@]*@/, "$1");
}

/** Takes off what a chat, a Clone button or the end of a sentence puts around an address. */
function withoutWrapping(typed: string): string {
  const text = typed
    .trim()
    .replace(/^[<`"“']+|[>`"”'.,]+$/g, "")
    .replace(/^\[.*\]\((.*)\)$/, "$1");
  const address = text.replace(CLONE_COMMAND, "").replace(/^[<"']+/, "");
  return address === text ? text : decoded(address.split(/[\s&]/)[0] ?? "");
}

function pickedBy(page: string): Pick<Remote, "page" | "pull"> {
  const [shown, number] = [BRANCH_PAGE.exec(page)?.[1], PULL_PAGE.exec(page)?.[1]];
  return shown ? { page: decoded(shown) } : number ? { pull: Number(number) } : {};
}

function remoteOf(address: string, hostname: string, path: string, isOwnHost: boolean): Remote {
  const slug = path.replace(/^\/+|(\.git)?\/*$/g, "");
  const name = slug.split("/").at(-1) ?? "";
  if (!isName(name)) throw new Refusal(`That address names no repository. ${HOW}`);
  const onHost = isOwnHost && /^[\w.-]+\/[\w.-]+$/.test(slug) ? slug : undefined;
  return { address, name, identity: `${hostname}/${slug}`.toLowerCase(), onHost };
}

function isName(name: string): boolean {
  return /^(?!\.+$|\.git$|-)[\w.-]{1,100}$/.test(name);
}
