// Takes the matrix's arguments, and prints the npm packages that it needs and that are not installed as pinned.
import { readFileSync } from "node:fs";
import { CLIENTS, installedVersion } from "./clients/index.mjs";
import { readOptions } from "./matrix/options.mjs";

const { dependencies } = JSON.parse(readFileSync(new URL("package.json", import.meta.url), "utf8"));

for (const name of readOptions().clients) {
  const pinned = dependencies[CLIENTS[name].package];
  if (installedVersion(name) !== pinned) console.log(`${CLIENTS[name].package}@${pinned}`);
}
