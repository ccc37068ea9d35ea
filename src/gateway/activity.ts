import type { CallRecord } from "../agent/agent.ts";
import { oneLine } from "../util/text.ts";

const LONGEST = 320;

/** What a chat is doing at this moment. Shown to users, and never stored. */
export class Activity {
  text: string | undefined;
  /** The tool calls so far of the turn that is running. */
  calls: CallRecord[] | undefined;

  constructor(private readonly onShow: () => void) {}

  show(text: string): void {
    this.text = oneLine(text, LONGEST);
    this.onShow();
  }

  clear(): void {
    this.text = undefined;
    this.calls = undefined;
  }
}
