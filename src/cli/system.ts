/** What `start` and `chat` use of their process. A test passes its own, to run them without starting one. */
export type System = Pick<NodeJS.Process, "cwd" | "stdin" | "stdout" | "stderr" | "on" | "emit">;
