import { z } from "zod";
import { explain } from "./failure.ts";
import type { ModelSettings } from "./model.ts";
import { startWatchdog } from "./watchdog.ts";

const transcriptSchema = z.object({ text: z.string() });

/** Rejects with the signal's reason when aborted, and otherwise with a `ModelError`. */
export async function transcribe(
  settings: ModelSettings,
  audio: { name: string; bytes: Buffer },
  signal: AbortSignal,
): Promise<string> {
  const { Client } = await import("./client.ts");
  // Providers go by the extension, and know Telegram's voice notes only as .ogg.
  const file = await Client.toFile(audio.bytes, audio.name.replace(/\.(oga|opus)$/i, ".ogg"));
  signal.throwIfAborted();
  const watchdog = startWatchdog(signal, settings.idleTimeoutMs);
  try {
    const { transcriptions } = new Client(settings).audio;
    const answer = await transcriptions.create({ file, model: settings.name }, { signal: watchdog.signal });
    return transcriptSchema.parse(answer).text.trim();
  } catch (error) {
    signal.throwIfAborted();
    throw explain(watchdog.signal.reason ?? error, settings);
  } finally {
    watchdog.stop();
  }
}
