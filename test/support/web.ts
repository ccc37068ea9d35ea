import { onTestFinished } from "vitest";
import type { Bot } from "./bot.ts";
import type { Json } from "./model/types.ts";
import { scene } from "./scene.ts";
import { until } from "./until.ts";

export const TOKEN = "a-token-for-tests+0123456789abcdef";
export const HTTP_ENV = { PORT: "0", GOALPOST_HTTP_TOKEN: TOKEN };

/** A client of the HTTP server of the bot's latest run. */
export async function clientOf(bot: Bot) {
  const url = await until(
    () =>
      /are at (http:\/\/[\d.:]+)[\s\S]*Goalpost is running/.exec(
        bot.stderr.slice(bot.stderr.lastIndexOf("are at")),
      )?.[1],
    () => `the server to start:\n${bot.stderr}`,
  );
  const raw = (path: string, init: RequestInit = {}) =>
    fetch(url + path, { ...init, headers: { authorization: `Bearer ${TOKEN}`, ...init.headers } });
  const json = async (path: string, init?: RequestInit): Promise<{ status: number; body: Json }> => {
    const response = await raw(`/api/sessions${path}`, init);
    return { status: response.status, body: await response.json() };
  };
  const post = (chat: string, message: string | object) => {
    const body = JSON.stringify(typeof message === "string" ? { text: message } : message);
    return json(`/${chat}/messages`, { method: "POST", body });
  };
  const reaches = (chat: string, status: string) =>
    until(async () => {
      const { body } = await json(`/${chat}/goal`);
      return body.status === status && body;
    }, `${chat} to be ${status}`);
  const metric = async (name: string) => {
    const lines = (await (await raw("/metrics")).text()).split("\n");
    return Number(lines.find((line) => line.startsWith(`${name} `))?.slice(name.length));
  };
  const stream = async (chat: string, lastId?: number) => {
    const closing = new AbortController();
    onTestFinished(() => closing.abort());
    const headers = lastId === undefined ? undefined : { "last-event-id": `${lastId}` };
    const response = await raw(`/api/sessions/${chat}/events`, { headers, signal: closing.signal });
    const events: { id: number; type: string; data: Json }[] = [];
    const read = async () => {
      let unread = "";
      for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
        const frames = (unread + text).split("\n\n");
        unread = frames.pop() ?? "";
        for (const frame of frames) {
          const [, id, type, data] = /^id: (\d+)\nevent: (.+)\ndata: (.+)$/.exec(frame) ?? [];
          if (id) events.push({ id: Number(id), type, data: JSON.parse(data) });
        }
      }
    };
    return { response, events, ended: read().catch(() => {}), close: () => closing.abort() };
  };
  return { url, raw, json, post, reaches, metric, stream };
}

/** A Telegram scene that also serves HTTP. Each chat has its own folder, so that several goals can run. */
export async function webScene(env = {}, { processes = 0 } = {}) {
  const parts = await scene("telegram", { env: { ...HTTP_ENV, GOALPOST_WORKSPACE: undefined, ...env }, processes });
  return { ...parts, api: await clientOf(parts.bot) };
}
