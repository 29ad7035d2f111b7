import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { inRepository } from "./paths.ts";

export interface PostgresServer {
  url: string;
  crash(): Promise<unknown>;
  resume(): Promise<unknown>;
}

/** Lends `use` a PostgreSQL server that nobody else uses. */
export async function withOwnPostgres<T>(fsync: "on" | "off", use: (server: PostgresServer) => Promise<T>) {
  const script = spawn(inRepository("scripts/postgres"), [fsync], { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(script, "exit");
  const lines = createInterface(script.stdout)[Symbol.asyncIterator]();
  const answer = async () => {
    const line = await lines.next();
    if (line.done) throw new Error("scripts/postgres has ended");
    return line.value;
  };
  const order = (what: string) => () => {
    script.stdin.write(`${what}\n`);
    return answer();
  };
  try {
    return await use({ url: await answer(), crash: order("crash"), resume: order("resume") });
  } finally {
    script.stdin.end();
    await exited;
  }
}
