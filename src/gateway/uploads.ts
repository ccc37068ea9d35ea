import type { Adapter } from "../adapters/adapter.ts";

/** The dashboard can attach a file to any platform's chat. The web adapter holds such files, marked `web:`. */
export function withUploads(adapters: readonly Adapter[]): readonly Adapter[] {
  const uploaded = adapters.find(({ platform }) => platform === "web")?.download;
  if (!uploaded) return adapters;
  return adapters.map((adapter) => ({
    ...adapter,
    download: (attachment, ...limits) =>
      adapter.download && !attachment.reference.startsWith("web:")
        ? adapter.download(attachment, ...limits)
        : uploaded(attachment, ...limits),
  }));
}
