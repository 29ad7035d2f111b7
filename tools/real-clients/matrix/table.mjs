// The matrix in Markdown.
import { installedVersion } from "../clients/index.mjs";

const LONGEST_READING = 70;

export const hasFailed = ({ misread, stuck }) => Boolean(misread || stuck);

export function verdict({ misread, stuck, absent }) {
  if (absent) return "n/a";
  if (stuck) return "rig";
  if (!misread) return "right";
  return `WRONG (read ${misread.length > LONGEST_READING ? `${misread.slice(0, LONGEST_READING)}…` : misread})`;
}

/** `columns` maps each client's name to its cells, by moment. */
export function table(moments, columns) {
  const cellsOf = (moment) => [...columns.values()].map((cells) => cells.get(moment));
  const reasons = [...new Set(moments.flatMap(cellsOf).flatMap(({ absent }) => absent ?? []))];
  const text = (cell) => verdict(cell) + (cell.absent ? `[^${reasons.indexOf(cell.absent) + 1}]` : "");
  const line = (texts) => `| ${texts.map((text) => text.replaceAll("|", "\\|")).join(" | ")} |`;
  return [
    line(["Moment", ...[...columns.keys()].map((name) => `${name} ${installedVersion(name)}`)]),
    `|${"---|".repeat(columns.size + 1)}`,
    ...moments.map((moment) => line([moment.name, ...cellsOf(moment).map(text)])),
    ...(reasons.length > 0 ? [""] : []),
    ...reasons.map((reason, i) => `[^${i + 1}]: ${reason}`),
  ].join("\n");
}
