const TOKEN_KEY = "goalpost-token";
const RECONNECT_MS = 2000;
/** Three missed heartbeats: a phone that changes network gets no word that its connection is dead. */
const SILENCE_MS = 45_000;

export const token = {
  get: () => localStorage.getItem(TOKEN_KEY),
  set: (value) => localStorage.setItem(TOKEN_KEY, value),
  forget: () => localStorage.removeItem(TOKEN_KEY),
};

export const chatPath = (chat) => `sessions/${encodeURIComponent(chat)}`;

/** Rejects with the server's own words, and its `status`. */
async function request(path, { headers, ...options } = {}) {
  const authorized = { ...options, headers: { ...headers, authorization: `Bearer ${token.get()}` } };
  const response = await fetch(`api/${path}`, authorized).catch(() => {
    throw new Error("The gateway cannot be reached. Check that it runs, and try again.");
  });
  if (response.ok) return response;
  const { error = `The gateway answered ${response.status}.` } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error), { status: response.status });
}

export async function get(path) {
  return (await request(path, { signal: AbortSignal.timeout(SILENCE_MS) })).json();
}

export function send(chat, message) {
  const headers = { "content-type": "application/json" };
  return request(`${chatPath(chat)}/messages`, { method: "POST", headers, body: JSON.stringify(message) });
}

/** Hands over the chat's stored events, then its new ones. EventSource will not do, as it cannot send the token. */
export async function follow(chat, signal, onEvent) {
  let lastId = "0";
  while (!signal.aborted) {
    const attempt = new AbortController();
    const giveUp = () => attempt.abort();
    let silence = setTimeout(giveUp, SILENCE_MS);
    signal.addEventListener("abort", giveUp);
    try {
      const options = { signal: attempt.signal, headers: { "last-event-id": lastId } };
      const { body } = await request(`${chatPath(chat)}/events`, options);
      const reader = body.pipeThrough(new TextDecoderStream()).getReader();
      let unread = "";
      for (let chunk = await reader.read(); !chunk.done && !signal.aborted; chunk = await reader.read()) {
        clearTimeout(silence);
        silence = setTimeout(giveUp, SILENCE_MS);
        const frames = (unread + chunk.value).split("\n\n");
        unread = frames.pop();
        for (const frame of frames) {
          const [, id, type, data] = /^id: (\d+)\nevent: (.+)\ndata: (.+)$/s.exec(frame) ?? [];
          lastId = id ?? lastId;
          if (id) onEvent(type, JSON.parse(data));
        }
      }
    } catch {
      // The poll of the goals tells the user of an outage.
    }
    giveUp();
    clearTimeout(silence);
    signal.removeEventListener("abort", giveUp);
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}
