import fc from "fast-check";
import { expect, test } from "vitest";
import {
  formatCost,
  formatDuration,
  formatTokens,
  looksLikeAmount,
  parseCost,
  parseDuration,
  parseExtension,
  parseTokens,
  parseTurns,
} from "../../src/goal/amounts.ts";
import { Refusal } from "../../src/util/errors.ts";

const seeded = { seed: 7, numRuns: 300 };
const parsers = { parseTokens, parseDuration, parseCost, parseTurns, parseExtension };

test.each([
  [
    "parseTokens",
    {
      "500k": 5e5,
      "2m": 2e6,
      "1.5M": 15e5,
      "500000": 5e5,
      "500,000": 5e5,
      "500k tokens": 5e5,
      "–1": -1,
      Unlimited: -1,
      "**５００ｋ**": 5e5,
    },
  ],
  [
    "parseDuration",
    { "90s": 9e4, "10m": 6e5, "1h30m": 54e5, "2 hours": 72e5, "1 hour and 30 minutes": 54e5, "1.5h": 54e5 },
  ],
  ["parseCost", { $2: 2, "2.50": 2.5, "2 USD": 2, "$0.125": 0.125, "$1,000": 1000 }],
  ["parseTurns", { "30": 30, "500 turns": 500, "30.": 30 }],
  [
    "parseExtension",
    {
      "200k": { tokens: 2e5 },
      "2m": { tokens: 2e6 },
      "30m tokens": { tokens: 3e7 },
      "5000": { tokens: 5000 },
      "+10 turns": { turns: 10 },
      "1h": { timeMs: 36e5 },
      "1h30m": { timeMs: 54e5 },
      "30min": { timeMs: 18e5 },
      $2: { cost: 2 },
    },
  ],
] as const)("%s reads each spelling", (name, cases) => {
  for (const [text, amount] of Object.entries(cases)) expect(parsers[name](text), text).toEqual(amount);
});

test.each([
  ["parseTokens", ["", "1,5m", "1.500", "1.5", "0", "-5", "lots", "999999m", "5kk", "1*2"]],
  ["parseDuration", ["", "10", "0s", "-1h", "1h30", "5 months", "1,5h", "999d"]],
  ["parseCost", ["", "$0", "€2", "2,50", "-2", "1e9"]],
  ["parseTurns", ["", "0", "-1", "2.5", "ten"]],
  ["parseExtension", ["", "20x", "0", "-5 turns"]],
] as const)("%s refuses what it cannot be sure of", (name, texts) => {
  for (const text of texts) expect(() => parsers[name](text), text).toThrow(Refusal);
});

test("an ambiguous extension names both spellings", () => {
  expect(() => parseExtension("30m")).toThrow("30min or 30m tokens");
  expect(() => parseExtension("20")).toThrow("20 turns or 20k tokens");
});

test("a mistyped amount is told apart from an objective", () => {
  expect(["20x", "$2", "+5 turns", "unlimited"].filter(looksLikeAmount)).toHaveLength(4);
  expect(["the parser", "unlimited scrolling", ""].filter(looksLikeAmount)).toEqual([]);
});

test("amounts are shown briefly", () => {
  expect([950, 12_345, 5e5, 999_990, 15e5, -1].map(formatTokens).join()).toBe("950,12.3k,500k,1M,1.5M,unlimited");
  expect([0, 45e3, 9e4, 6e5, 39e5].map(formatDuration).join()).toBe("0s,45s,1m 30s,10m,1h 5m");
  expect([0, 0.0012, 2.5].map(formatCost).join()).toBe("$0.00,$0.0012,$2.50");
});

test("a shown amount reads back within its rounding", () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 1e7 }), (n) => {
      expect(Math.abs(parseTokens(formatTokens(n)) - n)).toBeLessThanOrEqual(n * 0.05);
      expect(Math.abs(parseDuration(formatDuration(n * 1000)) - n * 1000)).toBeLessThan(n < 3600 ? 1 : 60_000);
      expect(parseCost(formatCost(n / 100))).toBe(n / 100);
    }),
    seeded,
  );
});

test("any text gives a finite amount or a one-line refusal", () => {
  const unit = fc.constantFrom(..."0159.,-$ kmhs\n", "turns", "000");
  fc.assert(
    fc.property(fc.string({ unit, maxLength: 6 }), fc.constantFrom(...Object.values(parsers)), (text, parse) => {
      let result: unknown;
      try {
        result = parse(text);
      } catch (error) {
        expect(error).toBeInstanceOf(Refusal);
        expect(String(error)).not.toContain("\n");
        return;
      }
      expect(JSON.stringify(result)).not.toContain("null");
    }),
    { ...seeded, numRuns: 2000 },
  );
});
