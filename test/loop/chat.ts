import { Edit } from "../../src/chat/edit.ts";
import { type ChatRecord, emptyRecord } from "../../src/chat/record.ts";
import { features } from "../../src/features/list.ts";
import { recordSchema } from "../../src/features/records.ts";
import type { GoalEvent } from "../../src/goal/events.ts";
import { plan } from "../../src/loop/plan.ts";
import { settle } from "../../src/loop/settle.ts";
import type { FinishedTurn, Result } from "../../src/work/order.ts";
import { frozen, NOON } from "../goal/loop.ts";

export const ended = (turn: Partial<FinishedTurn> = {}): Result => ({
  kind: "turn",
  ...{ ending: "finished", reply: "", calls: [], before: "a", after: "b" },
  ...turn,
});

/** A chat's record with the real rules around it, and no program, store or clock. */
export class PureChat {
  record: ChatRecord = emptyRecord();
  now = NOON;
  readyTurn: string | undefined;
  /** The last edit. */
  last: Edit | undefined;
  private ids = 0;

  get order() {
    return plan(this.record, this.readyTurn);
  }

  get said() {
    return this.last?.posted.join("\n");
  }

  edit(make: (edit: Edit) => unknown) {
    const edit = this.newEdit();
    make(edit);
    this.last = edit;
    this.record = frozen(recordSchema.parse(JSON.parse(JSON.stringify(edit.record))));
    return this;
  }

  apply(event: GoalEvent) {
    return this.edit((edit) => edit.apply(event));
  }

  receive(text: string, fields = {}) {
    const sender = { id: "1", name: "User" };
    const entry = { id: `message-${++this.ids}`, chat: "test:1", sender, text, isPrivate: true, ...fields };
    return this.edit(({ record }) => record.inbox.push({ ...entry, isCommand: text.startsWith("/") }));
  }

  /** Settles an order as the runner does. */
  settle(result: Result, order = this.order) {
    this.edit((edit) => settle(edit, order, result));
    this.readyTurn = order.kind === "turn" ? undefined : this.record.turn?.id;
    return this;
  }

  open() {
    return this.settle({ kind: "prepared", context: [], text: this.record.inbox[0]?.text });
  }

  protected newEdit() {
    return new Edit(this.record, this.now, () => `id-${++this.ids}`, String, features);
  }
}
