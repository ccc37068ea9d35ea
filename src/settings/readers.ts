import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { ModelSettings } from "../model/model.ts";
import type { QuietHours } from "../util/quiet-hours.ts";

/** What paths are resolved against. */
export interface Place {
  cwd: string;
  home: string;
}

export interface Reader<T> {
  /** Completes the sentence "NAME must be …". */
  expected: string;
  /** Returns undefined for invalid text. */
  read(text: string, place: Place): T | undefined;
}

export function matching(pattern: RegExp, expected: string): Reader<string> {
  return { expected, read: (text) => (pattern.test(text) ? text : undefined) };
}

/** Providers change the shape of their tokens, so only what cannot go into a header is refused. */
export const token: Reader<string> = {
  expected: "the token alone, without spaces or accents; copy it again",
  read: (text) => /^(?:(?:bot|bearer) +|bot(?=\d+:))?([!-~]+)$/i.exec(text)?.[1],
};

export function choice<const T extends string>(...words: T[]): Reader<T> {
  return { expected: `one of ${words.join(", ")}`, read: (text) => words.find((word) => word === text.toLowerCase()) };
}

export const toggle: Reader<boolean> = {
  expected: "on or off",
  read: (text) => (/^(on|true|yes|1)$/i.test(text) ? true : /^(off|false|no|0)$/i.test(text) ? false : undefined),
};

/** Accepts `128000`, `128,000`, `128_000` and `128k`, but not the ambiguous `128.000`. */
export function whole(least: number, most = Number.POSITIVE_INFINITY): Reader<number> {
  return {
    expected: `a whole number ${Number.isFinite(most) ? `from ${least} to ${most}` : `of at least ${least}`}`,
    read(text) {
      const [, digits, unit = ""] = /^(\d+|\d{1,3}(?:[,_\s]\d{3})+)([km]?)$/.exec(text.toLowerCase()) ?? [];
      const amount = Number(digits?.replace(/\D/g, "")) * ({ k: 1e3, m: 1e6 }[unit] ?? 1);
      return amount >= least && amount <= most ? amount : undefined;
    },
  };
}

const LONGEST_WAIT_SECONDS = 86_400;

export const seconds: Reader<number> = {
  expected: `a number of seconds, above 0 and at most ${LONGEST_WAIT_SECONDS}`,
  read(text) {
    const amount = Number(/^(\d+(?:\.\d{1,2})?) ?s?$/.exec(text)?.[1]);
    return amount > 0 && amount <= LONGEST_WAIT_SECONDS ? amount : undefined;
  },
};

export function list(pattern: RegExp, expected: string): Reader<string[]> {
  return {
    expected: `${expected}, separated by commas`,
    read(text) {
      const items = text.split(/[\s,;[\]"']+/).filter(Boolean);
      return items.every((item) => pattern.test(item)) ? [...new Set(items)] : undefined;
    },
  };
}

export function expandPath(text: string, { cwd, home }: Place): string {
  return resolve(
    cwd,
    text.replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, () => home),
  );
}

export const folder: Reader<string> = {
  expected: "a folder that this user can open or create",
  read(text, place) {
    const path = expandPath(text, place);
    try {
      return statSync(path, { throwIfNoEntry: false })?.isDirectory() === false ? undefined : path;
    } catch {
      return undefined;
    }
  },
};

export const paths: Reader<string[]> = {
  expected: "paths, separated by commas",
  read: (text, place) =>
    text.split(/[,;]|:(?=[/~])/).flatMap((path) => (path.trim() ? [expandPath(path.trim(), place)] : [])),
};

export function webAddress(example: string, ending = ""): Reader<string> {
  return {
    expected: `an http(s) address such as ${example}`,
    read(text) {
      if (!/^https?:\/\/\S+$/i.test(text) || !URL.canParse(text)) return undefined;
      const address = new URL(text).href.replace(/\/+$/, "");
      return address.endsWith(ending) ? address : undefined;
    },
  };
}

export const storeAddress: Reader<string> = {
  expected: "a postgres:// or redis:// address, with symbols in its password percent-encoded; unset it for SQLite",
  read: (text) =>
    /^(postgres(ql)?|rediss?):\/\/[^\s#]+$/i.test(text) && URL.canParse(text) ? text.replace(/\/+$/, "") : undefined,
};

export const prices: Reader<NonNullable<ModelSettings["prices"]>> = {
  expected: "dollars per million tokens as input,output and optionally cached and written, such as 1.25,10,0.125",
  read(text) {
    const parts = text.split(/\s*[,;]\s*|\s+/).map((part) => Number(/^\$?(\d*\.?\d+)$/.exec(part)?.[1]));
    const [input = Number.NaN, output = Number.NaN, cached = input, written] = parts;
    // A cached price above the input price comes from a decimal comma or the wrong order.
    const isSound = parts.length <= 4 && output >= 0 && cached <= input && (written ?? input) >= input;
    return isSound ? { input, output, cached, written } : undefined;
  },
};

export const gitHost: Reader<string> = {
  expected: "a host such as github.com, or an address such as https://git.example.com:3000",
  read(text) {
    const address = URL.parse(text.includes("://") ? text : `https://${text}`);
    const isPlain = address && /^https?:$/.test(address.protocol) && !address.username && !address.search;
    return isPlain ? address.origin + address.pathname.replace(/\/+$/, "") : undefined;
  },
};

export const timeZone: Reader<string> = {
  expected: "the name of a time zone, such as Europe/Berlin or UTC",
  read(text) {
    try {
      return new Intl.DateTimeFormat("en", { timeZone: text.replaceAll(" ", "_") }).resolvedOptions().timeZone;
    } catch {
      return undefined;
    }
  },
};

/** Matches `23:00`, `23h`, `2300`, `7.30` or `11 p.m.`. */
const TIME_OF_DAY = /^(\d\d?)(?:[:.h]?(\d\d)|h)? ?(?:([ap])\.?m\.?)?$/;

export const quietHours: Reader<QuietHours | false> = {
  expected:
    "two different times of day, such as 23:00-07:00 or 11pm-7am, or off. Their zone goes into GOALPOST_TIME_ZONE",
  read(typed) {
    const text = typed.normalize("NFKC").toLowerCase();
    if (text === "off") return false;
    const times = text.replace(/^from /, "").split(/\s*(?:[\p{Pd}−~]+|\bto\b|\buntil\b)\s*/u);
    const [from, to] = times.map(minuteOfDay);
    if (times.length !== 2 || from === undefined || to === undefined || from === to) return undefined;
    // In `11-7`, `10:30-6:30` or `11-7am`, the first time is likely meant as pm, and would silence most of the day.
    const isAmbiguous = /^([1-9]|1[0-2])([:.]\d\d)?$/.test(times[0] ?? "") && (from > to || /m/.test(times[1] ?? ""));
    return isAmbiguous ? undefined : { from, to };
  },
};

function minuteOfDay(text: string): number | undefined {
  const time = text.replace("midnight", "12am").replace("noon", "12pm");
  const [, hours, minutes = "0", half] = TIME_OF_DAY.exec(time) ?? [];
  const hour = half ? (Number(hours) % 12) + (half === "p" ? 12 : 0) : Number(hours);
  const minute = hour * 60 + Number(minutes);
  const isValid = minute <= 24 * 60 && Number(minutes) < 60 && (!half || Number(hours) <= 12);
  return isValid ? minute % (24 * 60) : undefined;
}
