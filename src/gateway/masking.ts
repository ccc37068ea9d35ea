import type { Adapter, Outgoing } from "../adapters/adapter.ts";
import type { Agent, AgentEvent, TurnHost } from "../agent/agent.ts";
import type { Tool } from "../agent/tools/tool.ts";
import type { Mask } from "../util/secrets.ts";

/** No secret reaches the agent, and none that it has come by reaches the record or the chat. */
export function maskedAgent(agent: Agent, mask: Mask): Agent {
  const rethrow = (error: unknown): never => {
    if (error instanceof Error && mask(error.message) !== error.message) error.message = mask(error.message);
    throw error;
  };
  const maskAll = <Value>(value: Value): Value =>
    JSON.parse(JSON.stringify(value), (_key, each) => (typeof each === "string" ? mask(each) : each));
  const maskedTool = (tool: Tool): Tool => ({
    ...tool,
    async run(input, context) {
      // A command or a file must stay exactly as the agent wrote it.
      const isStored = tool.kind === "goal" || tool.kind === "message";
      const result = await tool.run(isStored ? maskAll(input) : input, context).catch(rethrow);
      return { ...result, text: mask(result.text) };
    },
  });
  const maskedEvent = (event: AgentEvent): AgentEvent => {
    if (event.type === "call")
      return { ...event, call: { ...event.call, summary: mask(event.call.summary), output: mask(event.call.output) } };
    if (event.type === "activity" && event.call) return maskAll(event);
    return event.type === "usage" ? event : { ...event, text: mask(event.text) };
  };
  return {
    get reportsCost() {
      return agent.reportsCost;
    },
    hasOwnTools: agent.hasOwnTools,
    async run(turn, host, signal) {
      const maskedHost: TurnHost = {
        ...host,
        emit: (event) => host.emit(maskedEvent(event)),
        approve: (action, risk) => host.approve(mask(action), risk),
        reminder: async () => mask(await host.reminder()),
      };
      const maskedTurn = { ...turn, prompt: mask(turn.prompt), tools: turn.tools.map(maskedTool) };
      const result = await agent.run(maskedTurn, maskedHost, signal).catch(rethrow);
      return { ...result, reply: mask(result.reply) };
    },
  };
}

/** Covers what is sent without being stored first: cards, and reports of a failed delivery. */
export function maskedAdapter(adapter: Adapter, mask: Mask): Adapter {
  const masked = (message: Outgoing): Outgoing => ({ ...message, markdown: mask(message.markdown) });
  const { cards } = adapter;
  return {
    ...adapter,
    prepare: (chat, message) => adapter.prepare(chat, masked(message)),
    cards: cards && {
      edit: (chat, id, card) => cards.edit(chat, id, masked(card)),
      setButtons: cards.setButtons.bind(cards),
      pin: cards.pin.bind(cards),
    },
  };
}
