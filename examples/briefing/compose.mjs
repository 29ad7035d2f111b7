// Writes the briefing from the quotes on stdin, and the model's points in SUMMARY if there are any.
import { json } from "node:stream/consumers";

/** @typedef {{ title: string, close: number, changePercent: number, sourceUrl: string, asOf: string }} Quote */

const quotes = /** @type {Quote[]} */ (await json(process.stdin));
/** @type {{ text: string }[]} */
const points = JSON.parse(process.env.SUMMARY || "[]");
const signed = new Intl.NumberFormat("en", { signDisplay: "exceptZero" });

const sections = [
  ["Market briefing"],
  points.map(({ text }) => text),
  quotes.map(
    ({ title, close, changePercent, asOf }) => `- ${title}: ${close} (${signed.format(changePercent)}%), as of ${asOf}`,
  ),
  [...new Set(quotes.map(({ sourceUrl }) => `Source: ${sourceUrl}`))],
];
console.log(
  sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n"),
);
