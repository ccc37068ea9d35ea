import { type Entry, TooLarge } from "./entry.ts";

/** The parser blocks the gateway for about a second on a file of this size. */
export const MAX_XML_BYTES = 8 * 2 ** 20;
/** Matches the start of a JUnit report, such as `<testsuite name="CartTest"`. */
const REPORT = /<testsuites?[\s>]/;

/** An element as the parser gives it: its children under its own name, and its attributes under `:@`. */
type Element = Record<string, unknown> & { ":@"?: Record<string, string | undefined> };

/** Gives nothing for text that is not a JUnit report. */
export async function parseJunit(xml: string): Promise<Entry[]> {
  // No runner declares entities, and declared ones can expand without end.
  if (!REPORT.test(xml) || xml.includes("<!ENTITY")) return [];
  if (xml.length > MAX_XML_BYTES) throw new TooLarge();
  const { XMLParser } = await import("fast-xml-parser");
  const parser = new XMLParser({
    preserveOrder: true,
    ignoreAttributes: false,
    attributeNamePrefix: "",
    htmlEntities: true,
    stopNodes: ["*.system-out", "*.system-err", "*.properties", "*.failure", "*.error"],
  });
  try {
    return entriesIn(parser.parse(xml), []);
  } catch {
    return [];
  }
}

function entriesIn(elements: Element[], suites: string[]): Entry[] {
  return elements.flatMap((element): Entry[] => {
    const { name = "", classname = "", status } = element[":@"] ?? {};
    if (element.testsuites) return entriesIn(element.testsuites as Element[], suites);
    if (element.testsuite) return entriesIn(element.testsuite as Element[], [...suites, name]);
    if (!element.testcase) return [];
    const child = (tag: string): Element | undefined => (element.testcase as Element[]).find((each) => tag in each);
    const failure = child("failure") ?? child("error");
    // These are pytest's words for a file that it cannot import.
    if (failure?.[":@"]?.message === "collection failure") return [{ parts: [name], outcome: "unloaded" }];
    // Surefire names a class that fails before its tests in one of these ways, depending on the versions.
    const isClass = ["", "initializationError"].includes(name) || (name === classname && name === suites.at(-1));
    if (failure && isClass) return [{ parts: [classname || (suites.at(-1) ?? "")], outcome: "unloaded" }];
    const isSkipped = child("skipped") || status === "disabled" || status === "notrun";
    // node:test gives every test the class `test`.
    const owners = ["", "test", name].includes(classname) ? suites : [classname];
    return [{ parts: [...owners, name], outcome: isSkipped ? "skipped" : failure ? "failed" : "passed" }];
  });
}
