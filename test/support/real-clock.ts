import { afterEach, vi } from "vitest";

// Files share their worker, so a clock that one test has stopped would stay stopped for the next file.
afterEach(() => void vi.useRealTimers());
