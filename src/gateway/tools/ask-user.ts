import { z } from "zod";
import { defineTool } from "../../agent/tool.ts";
import { type ChatToolContext, recordClaim } from "./context.ts";

export const askUser = defineTool({
  name: "ask_user",
  description: "Ask the user something that only they can decide. Ends the turn.",
  input: z.object({
    question: z.string().trim().min(1).max(2000),
    options: z.array(z.string().trim().min(1).max(200)).max(8).optional(),
  }),
  async run({ question, options = [] }, { chat }: ChatToolContext) {
    const { mask } = chat.services;
    await recordClaim(chat, { kind: "question", question: mask(question), options: [...new Set(options.map(mask))] });
    return { text: "Asked. The answer will come as the user's next message.", endsTurn: true };
  },
});
