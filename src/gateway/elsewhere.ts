/** The chat's record names another machine, so this machine may neither open the chat nor write its record. */
export class LivesElsewhere extends Error {
  constructor(
    readonly chat: string,
    readonly machine: string,
  ) {
    super(`The chat ${chat} lives on the machine ${machine}.`);
  }
}

export function skipElsewhere(error: unknown): undefined {
  if (!(error instanceof LivesElsewhere)) throw error;
}
