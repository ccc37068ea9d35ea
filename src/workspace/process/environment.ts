import { createMask } from "../../util/secrets.ts";

const OWN_SETTING = /^(GOALPOST_|TELEGRAM_|DISCORD_|OPENAI_|ANTHROPIC_(CUSTOM_HEADERS|WORKSPACE_ID)$|PORT$)/i;
const SECRET_NAME =
  /SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|(TOKEN|APIKEY)S?(_|$)|(^|_)(KEYS?|PASS|PAT|AUTH|COOKIE|DSN|JWT|WEBHOOK)(_|$)|_PWD$/i;
const URL_WITH_PASSWORD = /:\/\/[^/\s:]*:[^/\s]+@/;
/** Git refuses to run when GIT_CONFIG_COUNT promises a key that is missing. */
const HARMLESS_NAME = /^GIT_CONFIG_KEY_\d+$/;

/** Nobody is there to answer a prompt, close an editor or scroll a pager. */
export const NON_INTERACTIVE = {
  TERM: "dumb",
  NO_COLOR: "1",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  GH_PROMPT_DISABLED: "1",
  DEBIAN_FRONTEND: "noninteractive",
  PIP_NO_INPUT: "1",
  PYTHONUNBUFFERED: "1",
} as const;

export function withoutSecrets(
  variables: NodeJS.ProcessEnv,
  secrets: readonly string[],
  shared: readonly string[],
): Record<string, string> {
  const mask = createMask(secrets);
  const isSecret = (name: string, value: string): boolean =>
    OWN_SETTING.test(name) ||
    (SECRET_NAME.test(name) && !HARMLESS_NAME.test(name)) ||
    URL_WITH_PASSWORD.test(value) ||
    mask(value) !== value;
  return Object.fromEntries(
    Object.entries(variables).flatMap(([name, value]) =>
      value !== undefined && (shared.includes(name) || !isSecret(name, value)) ? [[name, value]] : [],
    ),
  );
}
