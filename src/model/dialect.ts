import { fingerprint } from "../util/text.ts";
import { cachesOnRequest } from "./cache-lifetime.ts";
import { type Accepted, sendable } from "./history.ts";
import { type Image, imagesIn, type ModelRequest, type ModelSettings } from "./model.ts";
import { adapted, type Quirk } from "./quirks.ts";

const REFUSED_IMAGES_KEPT = 1000;

/** What one server refuses. A request tries its guesses on a `draft`, so that a wrong guess is not kept. */
export class Dialect {
  constructor(
    private readonly configured: ModelSettings,
    readonly quirks: Set<Quirk> = new Set(),
    private readonly refusedImages: Set<string> = new Set(),
    readonly refusedTools: Set<string> = new Set(),
  ) {}

  get settings(): ModelSettings {
    return adapted(this.configured, this.quirks);
  }

  /** Identifies this model and endpoint, to mark the opaque fields that the model wrote. */
  get source(): string {
    const { baseUrl, name, api } = this.settings;
    return fingerprint(`${baseUrl} ${name} ${api}`);
  }

  draft(): Dialect {
    return new Dialect(this.configured, new Set(this.quirks), new Set(this.refusedImages), new Set(this.refusedTools));
  }

  /** Keeps what a draft has found out, once `request` has succeeded with it. */
  adopt(draft: Dialect, request: ModelRequest): void {
    // Images are remembered one by one: a single damaged file must not blind the model in every chat.
    if (draft.quirks.delete("noImages")) for (const image of imagesIn(request.messages)) draft.refuseImage(image);
    for (const quirk of draft.quirks) this.quirks.add(quirk);
    for (const name of draft.refusedTools) this.refusedTools.add(name);
    for (const image of draft.refusedImages) this.refusedImages.add(image);
    for (const oldest of [...this.refusedImages].slice(0, -REFUSED_IMAGES_KEPT)) this.refusedImages.delete(oldest);
  }

  refuseImage({ base64 }: Image): void {
    this.refusedImages.add(fingerprint(base64));
  }

  adapt(request: ModelRequest): ModelRequest {
    const { quirks, refusedImages } = this;
    const accepted: Accepted = {
      source: quirks.has("noOpaque") ? undefined : this.source,
      ids: quirks.has("needsShortIds") ? "short" : this.settings.api === "messages" ? "plain" : "any",
      image: ({ base64 }) =>
        !quirks.has("noImages") && (refusedImages.size === 0 || !refusedImages.has(fingerprint(base64))),
    };
    const messages = request.messages.map((message) => sendable(message, accepted));
    const last = messages.at(-1);
    // The schema's fields are no longer enforced, and JSON mode is refused unless the input asks for JSON.
    if (last && request.answerSchema && quirks.has("noSchema")) {
      last.text += `\n\nAnswer in JSON with this schema: ${JSON.stringify(request.answerSchema.schema)}`;
    }
    const taken = request.tools?.filter(({ name }) => !this.refusedTools.has(name));
    const tools = taken?.length ? taken : undefined;
    return {
      ...request,
      system: request.system.toWellFormed(),
      messages,
      tools,
      forbidCalls: tools && request.forbidCalls && !quirks.has("noToolChoice"),
      cachesForHour:
        request.cachesForHour &&
        cachesOnRequest(this.settings) &&
        !quirks.has("noLongCache") &&
        !quirks.has("noCacheHints"),
      answerSchema: quirks.has("noJsonMode") ? undefined : request.answerSchema,
    };
  }
}
