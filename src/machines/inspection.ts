import { machineOf, recordKey } from "../chat/record.ts";
import { recordSchema } from "../features/records.ts";
import type { Gateway } from "../gateway/gateway.ts";
import { type Inspector, LocalInspector } from "../gateway/overview/inspector.ts";
import { Refusal } from "../util/errors.ts";
import { PROMPT_MS, TRANSFER_MS, toMachine } from "./calls.ts";
import { skipUnanswered } from "./failures.ts";
import type { Members } from "./hub/members.ts";
import type { Link } from "./link.ts";

/** The dashboard's questions, each with how long its answer may take. */
const TIMEOUTS_MS: Record<keyof Inspector, number> = {
  activity: PROMPT_MS,
  calls: PROMPT_MS,
  folders: PROMPT_MS,
  changes: 30_000,
  diff: 120_000,
  file: TRANSFER_MS,
};

type Method = (chat: string, ...args: unknown[]) => Promise<unknown>;

function askLocally(gateway: Gateway, method: string, chat: string, args: unknown[]): Promise<unknown> {
  if (!Object.hasOwn(TIMEOUTS_MS, method)) throw new Error(`The dashboard has no question called ${method}.`);
  const local = new LocalInspector(gateway);
  return (local[method as keyof Inspector] as Method).call(local, chat, ...args);
}

/** Puts each question to the machine that runs the chat. */
export function routedInspector(gateway: Gateway, members: Members): Inspector {
  const { store, machine: own } = gateway.shared;
  const routed = Object.entries(TIMEOUTS_MS).map(([method, timeoutMs]): [string, Method] => [
    method,
    async (chat, ...args) => {
      const machine = gateway.chats.peek(chat) ? own : machineOf(await store.read(recordKey(chat), recordSchema));
      if (machine === own) return askLocally(gateway, method, chat, args);
      const answer = await members
        .ask(machine, { ...toMachine.inspect, timeoutMs }, { method, chat, args })
        .catch(skipUnanswered);
      if (!answer) throw new Refusal(`That is on the machine ${machine}, which is away. Look again when it is back.`);
      return answer.bytes === undefined ? answer.json : Buffer.from(answer.bytes, "base64");
    },
  ]);
  return Object.fromEntries(routed) as unknown as Inspector;
}

export function serveInspection(link: Link, gateway: Gateway): void {
  link.serve(toMachine.inspect, async ({ method, chat, args }) => {
    const result = await askLocally(gateway, method, chat, args);
    return Buffer.isBuffer(result) ? { bytes: result.toString("base64") } : { json: result };
  });
}
