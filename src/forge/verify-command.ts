import type { Command } from "../commands/command.ts";

export const verify: Command = {
  name: "verify",
  description: "Grade a pull request, whoever wrote it",
  argument: { description: "A pull request's number or address, then any gate: and setup: lines", suggestions: [] },
  usage: [["/verify <pull request>", "grade a pull request, and offer to post the receipt"]],
  holdsUpOthers: true,
  async run(context) {
    const [asked, id] = /^post(?:\s+(\w+))?$/i.exec(context.argument) ?? [];
    if (asked) return (await import("./verify/comment.ts")).postComment(context, id);
    return (await import("./verify/index.ts")).verifyPull(context);
  },
};
