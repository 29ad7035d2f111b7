import { readdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { inRepository } from "../paths.ts";

const FOLDER = inRepository("end2end/fixtures/releases");

export type Engine = "SQLite" | "PostgreSQL";

/** Where the fixtures of one format version are. `scripts/pin-release` writes them. */
export class Release {
  constructor(
    readonly version: string,
    readonly folder = join(FOLDER, version),
  ) {}

  static all() {
    const versions = readdirSync(FOLDER).filter((name) => /^\d+$/.test(name));
    if (versions.length === 0) throw new Error(`${FOLDER} holds no release`);
    return versions.map((version) => new Release(version));
  }

  /** Every path inside the fixtures is under this one, which no longer exists. */
  get workFolder() {
    return `/tmp/headway-release-${this.version}`;
  }

  /** The path that `connect` wrote into the clients' files. */
  get binary() {
    return join(this.workFolder, "bin/headway");
  }

  get surfaceFile() {
    return join(this.folder, "surface.json");
  }

  /** Holds a home directory for each client. */
  get connectFolder() {
    return join(this.folder, "connect");
  }

  storeFile(engine: Engine) {
    return this.#engineFile(engine, engine === "SQLite" ? "headway.db" : "dump.sql");
  }

  contextFile(engine: Engine) {
    return this.#engineFile(engine, "context.json");
  }

  answersFile(engine: Engine) {
    return this.#engineFile(engine, "answers.json");
  }

  #engineFile(engine: Engine, name: string) {
    return join(this.folder, engine.toLowerCase(), name);
  }
}

export async function readJson<Content>(file: string) {
  return JSON.parse(await readFile(file, "utf8")) as Content;
}
