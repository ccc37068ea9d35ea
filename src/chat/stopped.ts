/** The reason with which /stop aborts a command. A shutdown gives another reason, and its command runs again later. */
export class Stopped extends Error {
  override readonly name = "AbortError";
}
