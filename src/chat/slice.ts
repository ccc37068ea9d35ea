import type { ZodType } from "zod";
import type { ChatRecord } from "./record.ts";

/** One feature's part of a chat's record. It is stored under `features`, from the feature's first use in that chat. */
export interface Slice<State = unknown> {
  name: string;
  schema: ZodType<State>;
  /** The state, for reading. */
  of(record: Pick<ChatRecord, "features"> | undefined): Readonly<State>;
  /** The state, for changing within an edit. Only the feature itself calls this. */
  in(edit: { record: ChatRecord }): State;
}

/** `schema` must accept `{}`, which gives the state of a chat that has not used the feature. */
export function defineSlice<State>(name: string, schema: ZodType<State>): Slice<State> {
  return {
    name,
    schema,
    of: (record) => (record?.features[name] ?? schema.parse({})) as State,
    in({ record: { features } }) {
      features[name] ??= schema.parse({});
      return features[name] as State;
    },
  };
}
