import { existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

const root = new URL("../", import.meta.url);
const read = (path: string | URL) => readFileSync(new URL(path, root), "utf8");
const filesIn = (folder: string, ending: string) =>
  readdirSync(new URL(folder, root), { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(ending))
    .map((name) => folder + name);
const proseOf = (page: string | URL) => read(page).replace(/^```.*?^```$/gms, "");
const docs = filesIn("docs/", ".md");

/** As GitHub makes them from the headings. */
const anchorsOf = (page: URL) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(
    ([, title]) =>
      `#${title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-")}`,
  );

test("every link leads to a file, and to a heading in it", () => {
  const broken = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", ...docs].flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].flatMap(([, link]) => {
      const target = new URL(link, new URL(page, root));
      return existsSync(target) && (!target.hash || anchorsOf(target).includes(target.hash)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

test("the README lists every page", () => {
  expect(docs.filter((page) => !read("README.md").includes(`](${page})`))).toEqual([]);
});

test("every message that docs/how-to/troubleshooting.md quotes is in the source", () => {
  const source = ["package.json", ...filesIn("src/", ".ts")].map(read).join("\n");
  const quotes = [...read("docs/how-to/troubleshooting.md").matchAll(/"([^"\n]+)"/g)].map(([, quote]) => quote);
  expect(quotes).toContain("There is nothing to serve");
  expect(quotes.filter((quote) => !source.includes(quote))).toEqual([]);
});
