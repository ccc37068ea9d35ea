import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { fingerprint } from "../util/text.ts";
import { readRecord, writeRecord } from "./records.ts";

const claimSchema = z.object({
  /** The one chat that /repo gives this checkout to. A task's checkout has none, as no other chat can reach it. */
  chat: z.string().optional(),
  /** Goalpost has made the checkout, and so may move it. */
  isClone: z.boolean(),
  /** The folder of objects of the mirror that it was cloned from. */
  lender: z.string().optional(),
  /** The clone's own git reads those objects, and has no copy of them. */
  borrows: z.boolean().optional(),
});
/** What Goalpost knows of a checkout. It is kept where no agent can write. */
export type CheckoutClaim = z.infer<typeof claimSchema>;

export function claimOn(dataDir: string, checkout: string): CheckoutClaim | undefined {
  return claimSchema.safeParse(readRecord(fileOf(dataDir, checkout))).data;
}

/** The claim on the checkout that holds `folder`. */
export function claimAround(dataDir: string, folder: string): CheckoutClaim | undefined {
  return claimOn(dataDir, folder) ?? (dirname(folder) === folder ? undefined : claimAround(dataDir, dirname(folder)));
}

export function setClaim(dataDir: string, checkout: string, claim: CheckoutClaim | undefined): void {
  if (claim) writeRecord(fileOf(dataDir, checkout), claim);
  else rmSync(fileOf(dataDir, checkout), { force: true });
}

function fileOf(dataDir: string, checkout: string): string {
  return join(dataDir, "checkouts", `${fingerprint(checkout)}.json`);
}
