import { MAVEN_GOES_ON } from "./bail.ts";
import type { Base } from "./base.ts";
import { Makefile } from "./makefile.ts";
import type { Part } from "./part.ts";

/** Matches a plugin's run that sends work away, such as `<goal>deploy</goal>`. */
const SENDS_AWAY = /<goal>[^<]*(deploy|publish|push|upload|release)/;
/** Matches the phases that `mvn test` passes through. */
const EARLY_PHASE = /<phase>\s*(validate|initialize|generate-|process-|compile|test)/;
const MAX_POMS = 100;

/** Go, Cargo and Maven fetch what they need by themselves, so none of them has an install. */
export function goPart(): Part {
  return {
    tests: ["go test ./..."],
    others: ["go vet ./..."],
    adopt: (words) => (/^(go|golangci-lint|staticcheck)$/.test(words[0] ?? "") ? words.join(" ") : undefined),
    covers: () => false,
  };
}

export async function rustPart(base: Base, folder: string): Promise<Part> {
  const isWorkspace = "workspace" in (await base.toml(folder, "Cargo.toml"));
  return {
    tests: [goingOn(["cargo", "test", ...(isWorkspace ? ["--workspace"] : [])])],
    others: [],
    adopt: (words) => (words[0] === "cargo" ? goingOn(words) : undefined),
    covers: () => isWorkspace,
  };
}

/** Cargo otherwise ends at the first file with a failing test, and an old failure would hide all later tests. */
function goingOn(words: readonly string[]): string {
  if (words[1] !== "test" || words.includes("--no-fail-fast")) return words.join(" ");
  return words.toSpliced(words.includes("--") ? words.indexOf("--") : words.length, 0, "--no-fail-fast").join(" ");
}

export async function javaPart(base: Base, folder: string): Promise<Part> {
  const poms = base.under(folder).filter((path) => /(^|\/)pom\.xml$/.test(path));
  const texts = await Promise.all(poms.slice(0, MAX_POMS).map((path) => base.read(folder, path)));
  const runs = texts
    .flatMap((text) => text.split("<execution>").slice(1))
    .map((text) => text.split("</execution>")[0] ?? "");
  const sendsAway = runs.some((run) => SENDS_AWAY.test(run) && EARLY_PHASE.test(run));
  return {
    tests: sendsAway ? [] : ["mvn -B test", ...(base.has(folder, "mvnw") ? ["./mvnw -B test"] : [])],
    later: (command) => [`${command} ${MAVEN_GOES_ON}`],
    others: [],
    // Plugins that sign or upload are often bound to `verify`, which is what CI runs.
    adopt: () => undefined,
    covers: () => true,
  };
}

export async function makePart(base: Base, folder: string): Promise<Part> {
  const makefile = await Makefile.in(base, folder);
  const phony = makefile?.phony ?? [];
  // Beside a folder named `test`, a plain `make test` finds nothing to do, and passes.
  const commandFor = (target: string): string =>
    `make ${(base.has(folder, target) || base.hasFolder(folder, target)) && !phony.includes(target) ? "-B " : ""}${target}`;
  return {
    tests: ["test", "check", "tests"].map(commandFor),
    // A target of its own keeps its exit code. `-k` would skip the rest of a recipe, which `-i` does not.
    later: (command) => [
      ...(makefile?.jobsBefore(command.split(" ").at(-1) ?? "") ?? []).map(commandFor),
      command.replace("make ", "make -i "),
    ],
    others: [commandFor("lint")],
    adopt: ([program, target, ...rest]) =>
      program === "make" && target && rest.length === 0 ? commandFor(target) : undefined,
    covers: () => true,
  };
}
