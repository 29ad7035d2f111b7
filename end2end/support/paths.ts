import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url));

export const inRepository = (path: string) => resolve(root, path);

export const headwayBinary = resolve(
  process.env.HEADWAY_BIN ?? resolve(root, process.env.CARGO_TARGET_DIR ?? "target", "debug/headway"),
);
