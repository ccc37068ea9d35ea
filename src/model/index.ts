import type { Log } from "../util/log.ts";
import { hasKnownCost, type Model, ModelError, type ModelSettings } from "./model.ts";

const COOL_DOWN_MS = 5 * 60_000;

export function createModel(settings: ModelSettings, options: { log: Log; fallback?: ModelSettings }): Model {
  const { log, fallback } = options;
  const primary = lazyProvider(settings, log);
  return fallback ? withFallback(primary, lazyProvider(fallback, log), log) : primary;
}

/** Imports the provider lazily, so that it does not delay the first poll at start-up. */
function lazyProvider(settings: ModelSettings, log: Log): Model {
  let provider: Model | undefined;
  return {
    name: settings.name,
    get knowsCost() {
      return provider?.knowsCost ?? hasKnownCost(settings);
    },
    async complete(request) {
      if (!provider) {
        const { Provider } = await import("./provider.ts");
        provider ??= new Provider(settings, log);
      }
      return provider.complete(request);
    },
  };
}

/** Whichever model is first in line gets the request, and the other one takes over when it fails. */
function withFallback(primary: Model, fallback: Model, log: Log): Model {
  let primaryRestsUntil = 0;
  const inLine = (): [Model, Model] => (Date.now() < primaryRestsUntil ? [fallback, primary] : [primary, fallback]);
  return {
    get name() {
      return inLine()[0].name;
    },
    get knowsCost() {
      return primary.knowsCost && fallback.knowsCost;
    },
    async complete(request) {
      const [first, second] = inLine();
      try {
        return await first.complete(request);
      } catch (failure) {
        if (failure instanceof ModelError && failure.problem.kind === "filtered") {
          // A refusal concerns this one conversation, so the order stays.
          log.warn({ reason: failure.message }, `Asking ${second.name} instead`);
          return await second.complete(request).catch((next: unknown) => {
            throw next instanceof ModelError
              ? new ModelError(`${failure.message} Then ${next.message}`, failure.problem)
              : next;
          });
        }
        if (!isOutage(failure)) throw failure;
        log.warn({ reason: failure.message }, `Switching to ${second.name}`);
        primaryRestsUntil = first === primary ? Date.now() + COOL_DOWN_MS : 0;
        return await second.complete(request).catch((next: unknown) => {
          if (!isOutage(next)) throw next;
          primaryRestsUntil = 0;
          // Waiting helps as long as either model may come back.
          const { problem } = failure.problem.kind === "unavailable" ? failure : next;
          throw new ModelError(`${failure.message} Then ${next.message}`, problem);
        });
      }
    },
  };
}

function isOutage(error: unknown): error is ModelError {
  return error instanceof ModelError && error.problem.kind !== "overflow" && error.problem.kind !== "filtered";
}
