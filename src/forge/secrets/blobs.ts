import type { Mirror } from "../git/mirror.ts";

const PIECE_BYTES = 512 * 1024;
/** Pieces overlap by more than the longest secret, a private key, so that no cut hides one. */
const OVERLAP_BYTES = 32 * 1024;

/** Hands each blob's contents to `take`, with the blob's place in `ids`. A large blob comes in several pieces. */
export async function readBlobs(
  mirror: Mirror,
  ids: readonly string[],
  take: (index: number, piece: Buffer) => Promise<void>,
): Promise<void> {
  // For each blob, git prints `<id> blob <size>`, the contents, and a line feed after both.
  const read = async (output: AsyncIterable<Buffer>): Promise<void> => {
    let [buffer, index] = [Buffer.alloc(0), 0];
    let unread: number | undefined;
    for await (const chunk of output) {
      buffer = Buffer.concat([buffer, chunk]);
      for (;;) {
        if (unread === undefined) {
          const end = buffer.indexOf("\n");
          if (end < 0) break;
          unread = Number(buffer.toString("latin1", 0, end).split(" ")[2]);
          if (Number.isNaN(unread)) throw new Error(`The mirror lacks the blob ${ids[index]}`);
          buffer = buffer.subarray(end + 1);
        }
        const size: number = Math.min(unread, PIECE_BYTES);
        if (buffer.length <= size) break;
        await take(index, buffer.subarray(0, size));
        const isLast: boolean = size === unread;
        buffer = buffer.subarray(isLast ? size + 1 : size - OVERLAP_BYTES);
        unread = isLast ? undefined : unread - (size - OVERLAP_BYTES);
        if (isLast) index++;
      }
    }
  };
  await mirror.git(["cat-file", "--batch"], { input: ids.map((id) => `${id}\n`).join(""), read });
}
