import { constants, readdirSync, readlinkSync, type Stats, statSync } from "node:fs";
import { figure, readProc } from "../process/identity.ts";

export interface OpenFile {
  /** As the process sees it, which in a sandbox may differ from the real path. */
  path: string;
  stats: Stats;
}

/** The files on a disk that a process has open for writing. Without /proc, none are known. */
export function filesWrittenBy(pid: number, device: number): OpenFile[] {
  const folder = `/proc/${pid}/fd`;
  return orNone(() => readdirSync(folder)).flatMap((descriptor) =>
    orNone(() => {
      const stats = statSync(`${folder}/${descriptor}`);
      if (stats.dev !== device || !stats.isFile()) return [];
      const flags = Number.parseInt(String(figure(readProc(`${pid}/fdinfo/${descriptor}`), "flags")), 8);
      const isWritten = flags & (constants.O_WRONLY | constants.O_RDWR);
      return isWritten ? [{ path: readlinkSync(`${folder}/${descriptor}`), stats }] : [];
    }),
  );
}

/** A process may end or close a file at any moment, and another user's is closed to Goalpost. */
function orNone<T>(list: () => T[]): T[] {
  try {
    return list();
  } catch {
    return [];
  }
}
