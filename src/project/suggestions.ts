import { quoted } from "../workspace/process/quoting.ts";

/** How to install one part's dependencies. Its commands run in `folder`, and its paths start there. */
export interface Install {
  folder: string;
  command: string;
  /** In place of `command`, where an earlier install is there. */
  update?: string;
  /** What it makes, such as `node_modules`, and what must then be in that. */
  into: string;
  holds: string[];
  /** The files that say what is installed. */
  inputs: string[];
}

export interface Check {
  purpose: "build" | "lint" | "test";
  /** Best first. The first that can serve as a gate is taken. */
  commands: string[];
  /** The command that runs this as a later step. Only if that one has old failures, and so ends early, is this tried. */
  behind?: string;
}

/** What a base's files suggest, before anything has been run. */
export interface Suggestions {
  installs: Install[];
  checks: Check[];
  /** In Markdown: what was passed over, and why. */
  remarks: string[];
}

/** The command as it is run from the top. */
export function inFolder(folder: string, command: string): string {
  if (folder === ".") return command;
  const word = /^\w[\w./-]*$/.test(folder) ? folder : quoted(`./${folder}`);
  return `cd ${word} && ${command.includes("||") ? `(${command})` : command}`;
}
