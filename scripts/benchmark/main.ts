// Measures a fresh gateway several times over and prints the medians. Run it through scripts/bench.
import { parseArgs } from "node:util";
import { Gateway } from "../../end2end/support/gateway.ts";
import { measureFlows } from "./flows.ts";
import { measurePages } from "./pages.ts";
import { report, type Figures } from "./report.ts";
import { measureLoad, measureStart } from "./server.ts";

const ROUNDS = 3;

async function measureRound(databaseUrl?: string): Promise<Figures> {
  const gateway = await Gateway.create({ databaseUrl });
  try {
    // In this order, memory is read before any work and the browser is gone before the load begins.
    return {
      ...(await measureStart(gateway)),
      ...(await measurePages(gateway)),
      ...(await measureLoad(gateway)),
      ...(await measureFlows(gateway)),
    };
  } finally {
    await gateway.dispose();
  }
}

const databaseUrl = parseArgs({ options: { "database-url": { type: "string" } } }).values["database-url"];
const rounds: Figures[] = [];
while (rounds.length < ROUNDS) {
  console.error(`==> Round ${rounds.length + 1} of ${ROUNDS}`);
  rounds.push(await measureRound(databaseUrl));
}
console.log(report(rounds, databaseUrl ? "PostgreSQL" : "SQLite"));
