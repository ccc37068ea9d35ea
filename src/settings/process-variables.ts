import { delimiter } from "node:path";
import { expandPath, type Place } from "./readers.ts";

export const PROXY_NAMES: readonly string[] = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"];
const PROXY_PROTOCOL = /^(https?|socks(4a?|5h?)?):$/;

/** Resolves `PATH` and the proxy variables. The file may set them, since a service has no shell profile. */
export function processVariables(
  inFile: Record<string, string>,
  environment: NodeJS.ProcessEnv,
  place: Place,
): { variables: Record<string, string>; problems: string[] } {
  const variables: Record<string, string> = {};
  const problems: string[] = [];
  if (inFile.PATH) {
    // Every process inherits a PATH, so the file's PATH is merged with it instead of being overridden.
    const inherited = environment.PATH?.split(delimiter) ?? [];
    const own = inFile.PATH.split(delimiter).flatMap((entry) =>
      /^\$(PATH|\{PATH\})$/.test(entry) ? inherited : entry && expandPath(entry, place),
    );
    variables.PATH = [...new Set([...own, ...inherited])].filter(Boolean).join(delimiter);
  }
  for (const name of [...PROXY_NAMES, "NO_PROXY"]) {
    const text = (environment[name.toLowerCase()] || environment[name] || inFile[name])?.trim();
    if (!text) continue;
    const value = name === "NO_PROXY" || text.includes("://") ? text : `http://${text}`;
    if (name !== "NO_PROXY" && !PROXY_PROTOCOL.test(URL.parse(value)?.protocol ?? ""))
      problems.push(`${name} must be an address such as http://proxy:3128 or socks5://127.0.0.1:1080.`);
    // Programs disagree on the letter case that they read.
    else Object.assign(variables, { [name]: value, [name.toLowerCase()]: value });
  }
  return { variables, problems };
}
