import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

/** Whether `folder` is where Goalpost itself is installed, as under `npm start`. */
export function isOwnFolder(folder: string): boolean {
  return resolve(fileURLToPath(import.meta.url), "../../..") === folder;
}
