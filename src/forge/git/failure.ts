import { Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";

const SEND_AGAIN = "Then send /ship again.";
const FILLER = [
  /^(hint|To) /,
  /^remote:[\s—-]*$/,
  /^remote: Review all repository rules /,
  /^(Please make sure you have the correct access rights|and the repository exists\.)$/,
];

/** The first row that matches counts. With `isDenial`, the host has refused the token or the key. */
const ADVICE: { sign: RegExp; fix: string; chatFix?: string; isDenial?: boolean }[] = [
  { sign: /\.lock': File exists/, fix: "Another git is at work there, so try again when it has ended." },
  {
    sign: /refusing to allow an? .{1,40} to create or update workflow/,
    fix: "The push changes a file in .github/workflows. For that, give GOALPOST_GIT_TOKEN the right to write Workflows, or if it is a classic token, the workflow scope.",
    chatFix: SEND_AGAIN,
  },
  {
    sign: /GH013.*cannot contain secrets/is,
    fix: "GitHub has found a secret in a commit. Have it taken out, or allow it in the repository's security settings.",
    chatFix: SEND_AGAIN,
  },
  {
    sign: /GH0(13|06).*verified signatures/is,
    fix: "A rule of the repository asks for signed commits, and Goalpost signs none. Ask an admin to exempt the goalpost/** branches from it.",
    chatFix: SEND_AGAIN,
  },
  {
    sign: /GH013.*email address/is,
    fix: "A rule of the repository limits the addresses in commits. Set GOALPOST_GIT_AUTHOR to one that it allows.",
    chatFix: SEND_AGAIN,
  },
  {
    sign: /GH013/,
    fix: "A rule of the repository forbids this push, whatever the token's rights. Meet that rule, or ask an admin to exempt the goalpost/** branches from it.",
    chatFix: SEND_AGAIN,
  },
  {
    sign: /publickey|Host key verification/i,
    fix: "Give the bot's user an ssh key that the host knows, or use the https address.",
    isDenial: true,
  },
  {
    sign: /deploy key|key .{0,40}read.only/i,
    fix: "Give the ssh key of the bot's user the right to write, or use the https address.",
    isDenial: true,
  },
  { sign: /\b429\b|rate limit/i, fix: "The host limits requests, so try again later." },
  {
    sign: /\b403\b|permission|not allowed|access denied|service not enabled/i,
    fix: "GOALPOST_GIT_TOKEN needs the right to read and write this repository's contents.",
    isDenial: true,
  },
  {
    sign: /rejected|declined/i,
    fix: "The work is still in the folder.",
    chatFix: "Put right what the host objects to, and send /ship again.",
  },
  {
    sign: /could not resolve|couldn't connect|failed to connect|connection (refused|timed out)|certificate/i,
    fix: "Check the address and the network.",
  },
  {
    sign: /authenticat|username|not found|not exported|does not appear|\b40[14]\b/i,
    fix: "Check the address. A private repository needs GOALPOST_GIT_TOKEN with access to it, and GOALPOST_GIT_HOST set to its host.",
    isDenial: true,
  },
];

/** A git command has failed. The message says what git said, and the fix if one is known. */
export class GitFailure extends Refusal {
  /** What git said, on one short line. */
  readonly said: string;
  readonly isDenial: boolean;
  /** The host has answered a push, and has not taken it. */
  readonly isRejection: boolean;

  constructor(verb: string, complaint: string) {
    const said = gistOf(complaint);
    const { fix = "", chatFix, isDenial = false } = ADVICE.find(({ sign }) => sign.test(complaint)) ?? {};
    super(`git ${verb === "ls-remote" ? "fetch" : verb} failed: ${said}. ${fix}`.trimEnd(), chatFix);
    this.said = said;
    this.isDenial = isDenial;
    this.isRejection = /rejected/.test(complaint);
  }
}

/** Leaves out hints and decoration, which would push the cause past the end of the line. */
function gistOf(complaint: string): string {
  const lines = complaint.split("\n").filter((line) => !FILLER.some((filler) => filler.test(line)));
  return oneLine(lines.join("\n"), 400).replace(/\.$/, "") || "it was killed";
}
