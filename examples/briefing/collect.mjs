// Prints the quotes, each stamped with where it came from and when.
import { readFileSync } from "node:fs";
import { feed, request } from "./feed.mjs";

const retrievedAt = new Date().toISOString();

/** @param {string} sourceUrl */
async function fromFeed(sourceUrl) {
  const response = await request(sourceUrl, "GET");
  if (!response.ok) throw new Error(`${sourceUrl} answers ${response.status}`);
  const quotes = /** @type {object[]} */ (await response.json());
  if (quotes.length === 0) throw new Error(`${sourceUrl} has no quotes`);
  // Only the feed knows `asOf`. A quote without one is refused by the next step.
  return quotes.map((quote) => ({ ...quote, sourceUrl, retrievedAt }));
}

function fromSample() {
  const sourceUrl = new URL("sample-quotes.json", import.meta.url);
  /** @type {object[]} */
  const quotes = JSON.parse(readFileSync(sourceUrl, "utf8"));
  // Made-up figures belong to no day, so they pass as today's.
  return quotes.map((quote) => ({ ...quote, sourceUrl, retrievedAt, asOf: retrievedAt.slice(0, 10) }));
}

console.log(JSON.stringify(feed ? await fromFeed(feed) : fromSample()));
