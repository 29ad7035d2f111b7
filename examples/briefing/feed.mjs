// The source of real quotes, if the arguments name one.
import { readFileSync } from "node:fs";

export const { LOBSTER_ARG_FEED: feed, LOBSTER_ARG_KEY_FILE: keyFile } = process.env;

// Arguments are stored with the run, so they name the key's file and never hold the key.
export const readKey = () => (keyFile ? readFileSync(keyFile, "utf8").trim() : "");

/**
 * @param {string} url
 * @param {"GET" | "HEAD"} method
 */
export const request = (url, method) =>
  fetch(url, { method, headers: keyFile ? { authorization: `Bearer ${readKey()}` } : {} });
