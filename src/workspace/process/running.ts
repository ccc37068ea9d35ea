import type { Family } from "./identity.ts";
import type { Surroundings } from "./prepare.ts";

export interface RunningCommand {
  chat: string;
  command: string;
  kind: "command" | "gate" | "background" | "agent";
  family: Family;
  where: Surroundings;
  finished: Promise<unknown>;
  /** `cause` is a clause, and ends the command's output. Resolves when all the command's processes have ended. */
  end(cause: string): Promise<void>;
}

/** The commands that run now, in all chats. */
export class Running {
  readonly commands: Map<string, RunningCommand> = new Map();

  /** `tell` posts Markdown in a chat. */
  constructor(readonly tell: (chat: string, markdown: string) => void) {}
}
