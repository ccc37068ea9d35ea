import type { Bot } from "./bot.ts";
import type { FakeChat, FakePlatform, SeenMessage } from "./platform.ts";

/** `goalpost chat` over pipes, seen as one more platform. A paragraph of its output counts as a message. */
export class FakeTerminal implements FakePlatform {
  readonly name = "terminal";
  readonly env = {};
  readonly violations = [];
  bot: Bot | undefined;

  static async start() {
    return new FakeTerminal();
  }

  async connected() {}

  openChat(): FakeChat {
    const stdout = () => this.bot?.stdout ?? "";
    const type = async (text: string) => void this.bot?.process?.stdin.write(`${text.replaceAll("\n", "\\\n")}\n`);
    const unsupported = () => {
      throw new Error("The terminal has no buttons, and deletes nothing");
    };
    return {
      id: "terminal",
      get messages(): SeenMessage[] {
        const rest = { loud: true, buttons: [], pinned: false, everPinned: false, edits: 0, deleted: false };
        const paragraphs = stdout().split("\n\n").slice(0, -1);
        return paragraphs.map((text, index) => ({ id: `${index}`, text, ...rest }));
      },
      say: type,
      press: unsupported,
      deleteMessage: unsupported,
    };
  }

  async close() {}
}
