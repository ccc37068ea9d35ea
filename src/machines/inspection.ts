import { machineOf, recordKey, recordSchema } from "../chat/record.ts";
import type { Gateway } from "../gateway/gateway.ts";
import { type Inspector, LocalInspector } from "../gateway/inspector.ts";
import { toMachine } from "./calls.ts";
import type { Call, Link } from "./link.ts";

type Method = (chat: string, ...args: unknown[]) => Promise<unknown>;
type Ask = <Input, Output>(machine: string, call: Call<Input, Output>, input: Input) => Promise<Output>;

const METHODS = Object.getOwnPropertyNames(LocalInspector.prototype).filter((name) => name !== "constructor");

function methodsOf(gateway: Gateway): Map<string, Method> {
  const local = new LocalInspector(gateway);
  return new Map(METHODS.map((name) => [name, (local[name as keyof Inspector] as Method).bind(local)]));
}

/** The dashboard's questions, each put to the machine that runs the chat. */
export function routedInspector(gateway: Gateway, ask: Ask): Inspector {
  const { store, machine: own } = gateway.shared;
  const routed = [...methodsOf(gateway)].map(([method, local]): [string, Method] => [
    method,
    async (chat, ...args) => {
      const machine = gateway.chats.peek(chat) ? own : machineOf(await store.read(recordKey(chat), recordSchema));
      if (machine === own) return local(chat, ...args);
      const { json, bytes } = await ask(machine, toMachine.inspect, { method, chat, args });
      return bytes === undefined ? json : Buffer.from(bytes, "base64");
    },
  ]);
  return Object.fromEntries(routed) as unknown as Inspector;
}

export function serveInspection(link: Link, gateway: Gateway): void {
  const methods = methodsOf(gateway);
  link.serve(toMachine.inspect, async ({ method, chat, args }) => {
    const result = await methods.get(method)?.(chat, ...args);
    return Buffer.isBuffer(result) ? { bytes: result.toString("base64") } : { json: result };
  });
}
