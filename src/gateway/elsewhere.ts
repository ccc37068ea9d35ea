/** The chat's record names another machine, so this one may neither open nor write it. */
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
