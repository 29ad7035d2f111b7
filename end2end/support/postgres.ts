import { randomUUID } from "node:crypto";
import pg from "pg";

/** Lends `use` the URL of a new, empty database on the server at `serverUrl`. */
export async function withFreshDatabase(serverUrl: string, use: (url: string) => Promise<void>) {
  const name = `headway_${randomUUID().replaceAll("-", "")}`;
  const url = new URL(serverUrl);
  url.pathname = name;

  const server = new pg.Client(serverUrl);
  await server.connect();
  try {
    await server.query(`CREATE DATABASE ${name}`);
    await use(url.href);
  } finally {
    await server.query(`DROP DATABASE IF EXISTS ${name} WITH (FORCE)`);
    await server.end();
  }
}
