import { createHash } from "node:crypto";

/** A repeatable stream of choices. Each user of chance has its own, so that one's pace does not shift another's. */
export class Random {
  private readonly name: string;
  private draws = 0;

  constructor(seed: number, purpose: string) {
    this.name = `${seed} ${purpose}`;
  }

  /** A whole number from 0 to `limit` - 1. */
  below(limit: number): number {
    return (
      createHash("sha256")
        .update(`${this.name} ${this.draws++}`)
        .digest()
        .readUInt32BE() % limit
    );
  }

  percent(chance: number): boolean {
    return this.below(100) < chance;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)];
  }
}
