import { relative } from "node:path";
import { dim, harmless, renderTerminal } from "../adapters/terminal/render.ts";
import { uncommittedIn } from "../forge/claim/listing.ts";
import { type Checks, termsOf } from "../forge/claim/terms.ts";
import { judgingBy, unattendedHost } from "../forge/claim/unattended.ts";
import { maskedAgent } from "../gateway/masking.ts";
import { parseGate } from "../goal/gate-syntax.ts";
import { countedTokens, type Usage } from "../model/model.ts";
import { withFoundTerms } from "../project/for-claim.ts";
import type { Claim } from "../proof/claim.ts";
import { review } from "../proof/review.ts";
import type { Settings } from "../settings/settings.ts";
import { refuseUnprotectedStore } from "../store/exposure.ts";
import { Refusal } from "../util/errors.ts";
import { maskStrings } from "../util/secrets.ts";
import { oneLine } from "../util/text.ts";
import { realPath } from "../workspace/paths.ts";
import { agentsFor } from "./agents.ts";
import { EXIT, untilSignalled } from "./exit.ts";
import { loadDespitePort } from "./parts.ts";
import { adoptVariables } from "./process-variables.ts";
import { readBranch, subjectsOf } from "./verify/branch.ts";
import { claimAt } from "./verify/claim.ts";
import { findRepository, type Place, withPlace } from "./verify/place.ts";
import { describeReport, jsonOf, type Report } from "./verify/report.ts";
import { storedTermsOf } from "./verify/stored-terms.ts";

const AS_COMMITS_SAY = "Do what the commits say that they do";
const NOBODY = "Nobody can approve here (set GOALPOST_APPROVALS=never to allow it), so this was not run";

interface VerifyOptions {
  config?: string;
  objective?: string;
  base?: string;
  gate?: string[];
  /** False with `--no-gate`. */
  findsChecks?: boolean;
  setup?: string;
  json?: boolean;
}

export async function verify(options: VerifyOptions): Promise<number> {
  const signal = untilSignalled(process);
  const given = checksIn(options);
  const settings = await settingsFor(options);
  const folder = realPath(process.cwd());
  const repository = findRepository(folder);
  try {
    return await withPlace(repository, settings, signal, async (place) => {
      const { site, refs, secrets } = place;
      const branch = await readBranch(refs, repository.common, options.base);
      const stored = given.setup && given.gates.length > 0 ? {} : await storedTermsOf(folder, settings);
      const stated = options.objective?.trim();
      const objective = stated || subjectsOf(branch);
      // The subjects are the author's words, so they are only quoted to the judge.
      const quotes = stated ? [] : [{ source: "The subjects of the branch's commits", text: objective }];
      const subfolder = relative(repository.top, folder);
      const terms = termsOf(stated || AS_COMMITS_SAY, given, stored.defaults, subfolder);
      const uncommitted = await uncommittedIn(site);
      const claim = await claimAt(place, branch, { terms, quotes }, uncommitted);
      const findsIn = options.findsChecks === false || stored.areChecksOff ? undefined : subfolder;
      const report = { objective, branch, uncommitted, ...(await reviewAt(place, claim, settings, findsIn)) };
      signal.throwIfAborted();
      // Masking comes first, since a secret is no longer found once Markdown has escaped it.
      const masked = maskStrings(report, secrets.mask);
      console.log(
        options.json ? JSON.stringify(jsonOf(masked)) : renderTerminal(describeReport(masked), process.stdout),
      );
      return ["proven", "unproven"].includes(report.review.grade) ? EXIT.ok : EXIT.unfinished;
    });
  } catch (error) {
    if (!signal.aborted) throw error;
    console.error("Interrupted, so nothing was graded.");
    return EXIT.interrupted;
  }
}

function checksIn({ gate = [], setup, base }: VerifyOptions): Checks {
  if (setup?.trim() === "") throw new Refusal('--setup needs a command, as in --setup "npm ci".');
  if (base?.trim() === "") throw new Refusal("--base needs a branch or a commit, as in --base main.");
  return { gates: gate.map(parseGate), setup: setup === undefined ? undefined : parseGate(setup) };
}

async function settingsFor({ config }: VerifyOptions): Promise<Settings> {
  const source = { config, useCurrentFolder: false, environment: process.env, cwd: process.cwd() };
  const { settings, warnings } = loadDespitePort({ ...source, lacksWorker: true });
  for (const warning of warnings) console.error(`warning: ${warning}`);
  await adoptVariables(settings);
  await refuseUnprotectedStore(settings.storeUrl, settings.sandbox);
  return settings;
}

/** Shows the progress on standard error. `findsIn` is the subfolder whose checks stand in for missing terms. */
async function reviewAt(
  { site, secrets, log }: Place,
  asked: Claim,
  settings: Settings,
  findsIn: string | undefined,
): Promise<Pick<Report, "review" | "spent">> {
  let shown = "";
  const show = (text: string): void => {
    if (text !== shown) console.error(dim(harmless(oneLine(secrets.mask(text), 300)), process.stderr));
    shown = text;
  };
  const onRefused = (command: string): void => show(`${NOBODY}: ${command}`);
  const host = unattendedHost(site, settings, { show, mask: secrets.mask, onRefused });
  const spent: Report["spent"] = { tokens: 0, estimated: false, timeMs: 0 };
  const spend = async (usage: Usage): Promise<void> => {
    spent.tokens += countedTokens(usage);
    spent.estimated ||= Boolean(usage.estimated);
    if (usage.cost !== undefined) spent.cost = (spent.cost ?? 0) + usage.cost;
  };
  const { judge } = agentsFor(settings, log);
  const judging = judge && judgingBy({ agent: maskedAgent(judge, secrets, "judge"), spend }, settings);
  const startedAt = Date.now();
  const { claim, lines } =
    findsIn === undefined ? { claim: asked, lines: [] } : await withFoundTerms(asked, host, findsIn);
  if (lines.length > 0) console.error(renderTerminal(secrets.mask(lines.join("\n")), process.stderr));
  const reviewed = await review(claim, host, judging);
  return { review: reviewed, spent: { ...spent, timeMs: Date.now() - startedAt } };
}
