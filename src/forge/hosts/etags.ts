import { setRecent } from "../../util/recent.ts";
import { parseJson } from "../../util/text.ts";

/** A followed request needs about ten answers. */
const MAX_ANSWERS = 500;
const MAX_CHARACTERS = 16_000_000;

interface Kept {
  etag: string;
  headers: Headers;
  text: string;
}

const answers = new Map<string, Kept>();

/**
 * Asks only for what has changed since the last answer, since GitHub does not count a 304 against the rate limit.
 * `reader` tells tokens apart, which may see different things.
 */
export async function readUnlessSame(
  url: string,
  reader: string,
  read: (headers: Record<string, string>) => Promise<Response>,
): Promise<Response> {
  const key = `${reader} ${url}`;
  const known = answers.get(key);
  const response = await read(known ? { "if-none-match": known.etag } : {});
  if (known && response.status === 304) {
    setRecent(answers, key, known, MAX_ANSWERS);
    return new Response(known.text, { headers: known.headers });
  }
  const { headers, status } = response;
  const etag = headers.get("etag");
  if (status !== 200 || !etag) return response;
  const text = await response.text();
  answers.delete(key);
  if (!isFullLastPage(url, headers, text)) keep(key, { etag, headers, text });
  return new Response(text, { headers });
}

/** Such a page stays the same when the list grows, and a kept copy would never link to the next. */
function isFullLastPage(url: string, headers: Headers, text: string): boolean {
  const size = new URL(url).searchParams.get("per_page");
  if (!size || headers.get("link")?.includes('rel="next"')) return false;
  const items = parseJson(text);
  return Array.isArray(items) && items.length >= Number(size);
}

function keep(key: string, answer: Kept): void {
  setRecent(answers, key, answer, MAX_ANSWERS);
  let characters = [...answers.values()].reduce((sum, { text }) => sum + text.length, 0);
  for (const [oldest, { text }] of answers) {
    if (characters <= MAX_CHARACTERS) return;
    answers.delete(oldest);
    characters -= text.length;
  }
}
