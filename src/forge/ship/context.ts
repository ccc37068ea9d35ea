import type { Goal } from "../../goal/goal.ts";
import type { WriteUp } from "../../goal/write-up.ts";
import { Refusal } from "../../util/errors.ts";
import type { Mask } from "../../util/secrets.ts";
import type { Site } from "../git/site.ts";
import type { Result, Shipment, Work } from "../state.ts";
import type { Prover } from "./gates.ts";

/** One goal on its way to the host. */
export interface ShipContext extends Site {
  goal: Goal;
  result: Result;
  branch: string;
  writeUp: WriteUp;
  /** The pull request's, masked already. With `isChosen`, it is the user's. */
  title: { text: string; isChosen: boolean };
  /** For all text that goes to the host. */
  mask: Mask;
  /** For the judge's checks. */
  strictMask: Mask;
  prove: Prover;
  ended: Work["ended"];
}

/** Where a goal's changes go. */
export interface Placement extends Pick<Shipment, "under"> {
  /** The commit that they are laid on. */
  footing: string;
  /** What was pushed for the goal before, and the tip of its branch now. */
  earlier?: Shipment & { tip: string };
  /** The branch stood on another commit, and has to merge the footing. */
  isNewFooting?: boolean;
  /** What a reviewer should know of the place, in plain sentences. */
  remarks: string[];
}

/** Others have pushed changes to the goal's branch that conflict with its result. */
export class Diverged extends Refusal {}
