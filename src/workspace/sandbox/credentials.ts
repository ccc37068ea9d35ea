import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, resolve } from "node:path";
import { inspect, realPath } from "../paths.ts";

const MAX_SETTINGS_BYTES = 1_000_000;
/** Relative paths are in the home folder. */
const CREDENTIALS = `.ssh .gnupg .aws .azure .kube .docker .oci .password-store .netrc .git-credentials .pypirc .pgpass
  .my.cnf .mylogin.cnf .pg_service.conf .vault-token .s3cfg .boto .databrickscfg .kaggle .fly/config.yml
  .railway/config.json .pulumi/credentials.json
  .terraform.d .terraformrc .gem/credentials .local/share/gem/credentials .cargo/credentials .cargo/credentials.toml
  .m2/settings-security.xml .ivy2/.credentials .sbt/.credentials .composer/auth.json .config/composer/auth.json
  .config/pypoetry/auth.toml .local/share/uv/credentials .config/containers/auth.json .config/helm/registry
  .config/gh .config/hub .config/glab-cli .config/github-copilot .config/git/credentials .config/gcloud .config/doctl
  .config/hcloud .config/rclone .config/netlify .config/.wrangler .wrangler/config .local/share/com.vercel.cli
  .config/stripe .config/op .config/sops .config/configstore/firebase-tools.json .cache/huggingface/token
  .cache/huggingface/stored_tokens .huggingface/token .codex .claude .claude.json .claude.json.backup .gemini
  .local/share/opencode/auth.json .bash_history .zsh_history .local/share/fish/fish_history .psql_history
  .mysql_history .python_history .node_repl_history .rediscli_history .mozilla .thunderbird .config/google-chrome
  .config/chromium .config/BraveSoftware .config/microsoft-edge snap/firefox snap/chromium .config/Slack .config/discord
  .local/share/TelegramDesktop .local/share/keyrings .local/share/kwalletd .Xauthority Library/Keychains Library/Cookies
  /etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssl/private /etc/ssh/ssh_host_rsa_key
  /etc/ssh/ssh_host_ecdsa_key /etc/ssh/ssh_host_ed25519_key`.split(/\s+/);
const MAC_APPLICATIONS = ["Google/Chrome", "Firefox", "BraveSoftware", "Microsoft Edge", "Slack", "com.vercel.cli"];
/** These also name the package registry, so hiding one that holds no login would break installs. */
const REGISTRY_SETTINGS = `.npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .config/pip/pip.conf .pip/pip.conf
  .config/uv/uv.toml .m2/settings.xml .bundle/config .nuget/NuGet/NuGet.Config`.split(/\s+/);
/** Each matches a login in such a file, unless the value is a variable such as `${NPM_TOKEN}`. */
const LOGINS = [
  // _authToken=abc
  /(_auth|_authToken|npmAuthToken|npmAuthIdent|\btoken|password)["']?\s*[=: ]\s*["']?[^\s"'$=:]/i,
  // <password>abc
  /<(password|passphrase)>\s*[^\s<$]/,
  // key="ClearTextPassword"
  /key="(ClearText)?Password"/i,
  // https://ada:abc@host
  /:\/\/[^/\s$]+@/,
  // BUNDLE_GEMS__EXAMPLE__COM: "ada:abc"
  /^BUNDLE_(?!MIRROR|BUILD|LOCAL|GEM__)\w+__\w+:/m,
];
/** Matches `<!-- a comment -->`. Maven's template has example passwords in its comments. */
const COMMENT = /<!--.*?-->/gs;

export function credentialPaths(): string[] {
  const applications = MAC_APPLICATIONS.map((name) => `Library/Application Support/${name}`);
  return [
    ...[...CREDENTIALS, ...applications].flatMap(placesOf),
    ...REGISTRY_SETTINGS.flatMap(placesOf).filter(holdsLogin),
  ];
}

/** A variable may move a tool's folder. */
function placesOf(path: string): string[] {
  const { XDG_CONFIG_HOME, XDG_DATA_HOME, CARGO_HOME } = process.env;
  const moved = Object.entries({ ".config/": XDG_CONFIG_HOME, ".local/share/": XDG_DATA_HOME, ".cargo/": CARGO_HOME });
  return [
    resolve(homedir(), path),
    ...moved.flatMap(([usual, folder]) =>
      folder && isAbsolute(folder) && path.startsWith(usual) ? [resolve(folder, path.slice(usual.length))] : [],
    ),
  ];
}

function holdsLogin(file: string): boolean {
  try {
    const found = inspect(file) && inspect(realPath(file));
    if (!found?.isFile() || found.size > MAX_SETTINGS_BYTES) return false;
    const text = readFileSync(file, "utf8").replace(COMMENT, "");
    return LOGINS.some((login) => login.test(text));
  } catch {
    return false;
  }
}
