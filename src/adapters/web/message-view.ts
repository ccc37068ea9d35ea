import type { Button } from "../adapter.ts";

export type MessageEvent = {
  from: "user" | "bot";
  text: string;
  loud?: boolean;
  buttons?: Button[];
  /** The name of a file that the bot sent, and the id to fetch it by. */
  file?: string;
  fileId?: string;
  /** The `data` of the button that the user pressed. `text` is what the button sent. */
  pressed?: string;
  /** The names of the files that the user sent. */
  attached?: string[];
};

export interface SendingAnswers {
  upload: { id: string };
  sent: { outcome: string; replies: string[]; error?: string };
}
