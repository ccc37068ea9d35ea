// The least that a bot with the required libraries can be: each message goes to the model, and the answer goes back.
import KeyvSqlite from "@keyv/sqlite";
import { Bot } from "grammy";
import Keyv from "keyv";
import OpenAI from "openai";
import PQueue from "p-queue";

const { TELEGRAM_BOT_TOKEN, TELEGRAM_API_ROOT, GOALPOST_MODEL } = process.env;
const bot = new Bot(TELEGRAM_BOT_TOKEN, { client: { apiRoot: TELEGRAM_API_ROOT } });
const openai = new OpenAI();
const queue = new PQueue({ concurrency: 8 });
export const unusedStorage = [Keyv, KeyvSqlite];

bot.on("message:text", (context) => {
  void queue.add(async () => {
    const messages = [{ role: "user", content: context.message.text }];
    const completion = await openai.chat.completions.create({ model: GOALPOST_MODEL, messages });
    await context.reply(completion.choices[0].message.content);
  });
});
await bot.start();
