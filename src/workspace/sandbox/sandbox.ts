import type { Rule } from "./access.ts";

/** A way to confine commands. Each back end is one file beside this one, and `probe.ts` tries it before it is used. */
export interface Sandbox {
  /** As in "Commands run in bubblewrap". */
  title: string;
  /** Each command gets its own mounts and process ids, and can get its own network. */
  hasNamespaces: boolean;
  /** What it does not confine on this machine, a sentence each. */
  gaps: string[];
  /** Works the rules out for each command, since files to hide come and go. Throws a `Refusal` if it cannot keep them. */
  confine(place: Place): Confinement;
  /** The cause and the fix, if an agent cannot start its own sandbox inside this one. */
  whyNoNesting?(): string | undefined;
  /** The likely fix when the probe has failed, as a sentence. */
  advice?(): string | undefined;
}

/** Where one command runs. */
export interface Place {
  /** Goalpost's folder for the chat or the copy. It holds the commands' own `tmp` and `home`. */
  home: string;
  folder: string;
  /** What no rule names can be read and not written. */
  rules: readonly Rule[];
  /** The paths that the user's settings share. They override `rules`. */
  shared: readonly Rule[];
  hasNetwork: boolean;
  /** With namespaces: bubblewrap's options for what appears at `folder` instead of the folder itself. */
  standIn?: string[];
  /** The command starts a sandbox of its own. */
  nestsSandbox?: boolean;
}

/** What goes before a command, and into its environment, to confine the command. */
export interface Confinement {
  prefix: string[];
  variables: Record<string, string>;
}

/** The back ends' files export this. A text is a clause that says why the back end cannot be used here. */
export type FindSandbox = (hasNetwork: boolean) => Sandbox | string;
