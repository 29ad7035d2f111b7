// Writes a release's fixtures. `scripts/pin-release` starts it with the format version and a PostgreSQL server.

import { copyFile, cp, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { homedir, hostname } from "node:os";
import { dirname, join } from "node:path";
import { startAt } from "../../end2end/support/fake-clock.ts";
import type { Gateway } from "../../end2end/support/gateway.ts";
import { headwayBinary, inRepository } from "../../end2end/support/paths.ts";
import { withFreshDatabase } from "../../end2end/support/postgres.ts";
import { Process } from "../../end2end/support/process.ts";
import { argumentValues } from "../../end2end/support/releases/command-line.ts";
import { Release, type Engine } from "../../end2end/support/releases/release.ts";
import { openStore, withSetup, type StoreContext } from "../../end2end/support/releases/store.ts";
import { PARTS, readSurface } from "../../end2end/support/releases/surface.ts";
import { readAnswers } from "./answers.ts";
import { writeAutomation } from "./automation.ts";
import { writeChannels } from "./channels.ts";
import { savePostgres, saveSqlite } from "./databases.ts";
import { writeFlows } from "./flows.ts";
import { writeSessions, writeTokens } from "./sessions.ts";

/** Long past, so that a test which used the real clock would fail at once and not a week later. */
const START = Date.parse("2025-01-06T09:00:00Z");

const [version, serverUrl] = process.argv.slice(2) as [string, string];
const release = new Release(version);
// The fixtures reach the repository only once they are whole.
const draft = new Release(version, join(release.workFolder, "fixtures"));

const writeJson = (file: string, content: unknown) => writeFile(file, `${JSON.stringify(content, null, 2)}\n`);

function withDatabase(engine: Engine, use: (url?: string) => Promise<void>) {
  return engine === "SQLite" ? use() : withFreshDatabase(serverUrl, use);
}

function pinStore(engine: Engine, databaseUrl?: string) {
  return withSetup(databaseUrl, async (setup) => {
    const { gateway, telegram } = setup;
    await startAt(gateway, START);
    const tokens = await writeTokens(gateway);
    await writeSessions(setup);
    await writeChannels(setup);
    const work = { ...(await writeFlows(setup)), ...(await writeAutomation(setup)) };
    const { ts } = await gateway.rpc<{ ts: number }>("health");
    await gateway.stop();

    await mkdir(dirname(draft.storeFile(engine)), { recursive: true });
    if (databaseUrl) await savePostgres(databaseUrl, draft.storeFile(engine));
    else await saveSqlite(gateway.stateDir, draft.storeFile(engine));
    // Stopping writes too, and takes a few seconds at most.
    const context: StoreContext = { stoppedAt: ts + 10_000, tokens, ...work, telegram: telegram.save() };
    await writeJson(draft.contextFile(engine), context);
  });
}

/** The release opens the saved store just as a test will, so its answers show what a start does to it. */
function pinAnswers(engine: Engine, databaseUrl?: string) {
  return withSetup(databaseUrl, async (setup) => {
    await openStore(draft, setup, databaseUrl);
    const lines = (await readAnswers(setup.gateway)).map((answer) => JSON.stringify(answer));
    await writeFile(draft.answersFile(engine), `[\n${lines.join(",\n")}\n]\n`);
  });
}

async function pinSurface(gateway: Gateway) {
  await gateway.start();
  const surface: Record<string, string[]> = {};
  for (const part of PARTS) {
    surface[part] = await readSurface(gateway, part);
    if (surface[part].length === 0) throw new Error(`found no ${part}`);
  }
  await writeJson(draft.surfaceFile, surface);
}

async function pinConnectFiles() {
  // `connect` writes the path that it was started from.
  await mkdir(dirname(release.binary));
  await copyFile(headwayBinary, release.binary);
  for (const client of argumentValues(await new Process(release.binary, ["connect", "-h"]).succeeded())) {
    const home = join(draft.connectFolder, client);
    await mkdir(home, { recursive: true });
    await new Process(release.binary, ["connect", client], { cwd: home, env: { HOME: home } }).succeeded();
  }
}

async function refuseLocalNames() {
  const names = [inRepository("."), `${homedir()}/`, headwayBinary, `"${hostname()}"`];
  for (const entry of await readdir(draft.folder, { recursive: true, withFileTypes: true })) {
    const content = entry.isFile() ? await readFile(join(entry.parentPath, entry.name)) : "";
    const found = names.find((name) => content.includes(name));
    if (found) throw new Error(`${entry.name} holds ${found}, which belongs to this machine`);
  }
}

await mkdir(release.workFolder);
try {
  // Records hold the paths of temporary folders.
  process.env.TMPDIR = release.workFolder;
  for (const engine of ["SQLite", "PostgreSQL"] as const) {
    await withDatabase(engine, (url) => pinStore(engine, url));
    await withDatabase(engine, (url) => pinAnswers(engine, url));
  }
  await withSetup(undefined, ({ gateway }) => pinSurface(gateway));
  await pinConnectFiles();
  await refuseLocalNames();
  await cp(draft.folder, release.folder, { recursive: true });
} finally {
  await rm(release.workFolder, { recursive: true });
}
