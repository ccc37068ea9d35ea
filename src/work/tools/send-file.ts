import { z } from "zod";
import { defineTool } from "../../agent/tools/tool.ts";
import { Refusal } from "../../util/errors.ts";
import { literal } from "../../util/markdown.ts";
import { keepScreenshot } from "../files/screenshots.ts";
import type { ChatToolContext } from "./context.ts";

const MAX_FILES_PER_TURN = 10;

export const sendFile = defineTool({
  name: "send_file",
  kind: "message",
  description: "Send a file to the user's chat.",
  input: z.object({ path: z.string(), caption: z.string().max(1000).optional() }),
  accompaniesReply: true,
  async run({ path, caption }, { job, sentFiles }: ChatToolContext) {
    if (sentFiles.length >= MAX_FILES_PER_TURN) {
      throw new Refusal(`A turn may send ${MAX_FILES_PER_TURN} files. Put the rest in one archive next turn.`);
    }
    const { file, note } = await job.outgoing.copy(path);
    await job.chat.tell((caption?.trim() || literal(file.name)) + note, { ...file, isForViewing: true });
    sentFiles.push(path);
    await keepScreenshot(job, path, file.path);
    return `${file.name} is on its way.`;
  },
});
