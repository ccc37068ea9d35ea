import type { GitSettings } from "../settings/settings.ts";
import { Refusal } from "../util/errors.ts";

const HOW = "Give owner/name, or an https, ssh or git address, such as https://github.com/owner/name.";
/** Matches `git@github.com:owner/name.git`. */
const SCP = /^([\w][\w.-]*)@([a-z\d][a-z\d.-]*):(?!\/\/)([\w~/][\w./~+-]*)$/i;
/** Matches the path of a page in a repository, such as `/owner/name/pull/3`. */
const PAGE = /^(\/[^/]+\/[^/]+)\/(?:-|tree|blob|src|issues|pulls?|commits?|actions)(?:\/.*)?$/;

export interface Remote {
  /** The address to pass to git. */
  address: string;
  name: string;
  /** The same for every address of one repository, such as `github.com/owner/name`. */
  identity: string;
  /** `owner/name`, if the repository is on the host that the token is for. */
  onHost?: string;
}

export function parseRemote(typed: string, { host }: Pick<GitSettings, "host">): Remote {
  const text = typed
    .trim()
    .replace(/^git clone\s+/, "")
    .replace(/^[<`"“']+|[>`"”'.,]+$/g, "")
    .replace(/^\[.*\]\((.*)\)$/, "$1");
  const own = new URL(host);
  const [, user, scpHost, scpPath] = SCP.exec(text) ?? [];
  const isShort = /^[\w][\w-]*\/[\w.-]+$/.test(text);
  const isBare = /^[a-z\d][a-z\d-]*(\.[a-z\d-]+)+(:\d+)?\//i.test(text);
  const url = URL.parse(
    scpHost ? `ssh://${user}@${scpHost}/${scpPath}` : isShort ? `${host}/${text}` : isBare ? `https://${text}` : text,
  );
  if (!url?.hostname || url.protocol === "file:" || /\s/.test(text) || url.hostname.startsWith("-"))
    throw new Refusal(`That is no repository's address, and a local path is never taken. ${HOW}`);
  const isWeb = /^https?:$/.test(url.protocol);
  if (url.password || (isWeb && url.username))
    throw new Refusal(
      "That address holds a login, which the chat has now seen. Revoke it, and set GOALPOST_GIT_TOKEN instead.",
    );
  if (!["https:", "ssh:", "git:"].includes(url.protocol) && url.origin !== own.origin)
    throw new Refusal(`${url.protocol} is not taken for ${url.host}. ${HOW}`);
  const root = isWeb && url.origin === own.origin ? own.pathname.replace(/\/$/, "") : "";
  const within = url.pathname.startsWith(`${root}/`) ? url.pathname.slice(root.length) : url.pathname;
  const path = (isWeb ? within.replace(PAGE, "$1") : within).replace(/\/+$/, "");
  const slug = path.replace(/^\/+|\.git$/g, "");
  const name = slug.split("/").at(-1) ?? "";
  if (!/^(?!\.+$|\.git$|-)[\w.-]{1,100}$/.test(name)) throw new Refusal(`That address names no repository. ${HOW}`);
  const isOwn = (isWeb ? url.origin === own.origin : url.hostname === own.hostname) && /^[\w.-]+\/[\w.-]+$/.test(slug);
  const address = scpHost ? text : isWeb ? `${url.origin}${within === url.pathname ? "" : root}${path}` : url.href;
  return { address, name, identity: `${url.hostname}/${slug}`.toLowerCase(), onHost: isOwn ? slug : undefined };
}
