import { generateKeyPairSync, randomBytes } from "node:crypto";

/** Letters and digits, with both in every few characters. */
export const madeUp = (length = 24) =>
  [...randomBytes(length)]
    .map((byte, at) => (at % 4 === 1 ? String(byte % 10) : "bcdfghjkmnBCDFGHJKMN"[byte % 20]))
    .join("");

export const privateKey = () =>
  generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" }).toString();
