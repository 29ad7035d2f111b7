import { expect } from "@playwright/test";

/** `expect.poll`, with time for a debug build on a busy machine. */
export const until = <T>(read: () => Promise<T> | T) => expect.poll(read, { timeout: 30_000, intervals: [50] });
