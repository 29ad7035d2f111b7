// Measures each part on fresh gateways and prints the medians. Run it through scripts/bench.
import { parseArgs } from "node:util";
import { measureIdleCompanion, measurePipe } from "./agents.ts";
import { measureOpenClaw, measureSqliteAlone } from "./baseline.ts";
import { measureBusyDay } from "./busy.ts";
import { measureCosts } from "./costs.ts";
import { measureFlows, WRITES_IN_A_FLOW } from "./flows.ts";
import { withGateway } from "./gateways.ts";
import { measureManySessions, measureManyTasks } from "./growth.ts";
import { measureHooks, measureTextHooks } from "./hooks.ts";
import { measurePages } from "./pages.ts";
import { measureDistantPostgres, measurePostgres } from "./postgres.ts";
import { measureReaders } from "./readers.ts";
import { againstOpenClaw, againstTargets, report, type Measurement } from "./report.ts";
import { measureLoad, measureStart } from "./server.ts";
import { isTiny } from "./size.ts";
import { measureUi } from "./ui.ts";

interface Part {
  rounds: number;
  measure: () => Promise<Measurement[]>;
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    "database-url": { type: "string" },
    openclaw: { type: "boolean" },
    rounds: { type: "string" },
    tiny: { type: "boolean" },
  },
});
const databaseUrl = values["database-url"];

const ON_ANY_DATABASE: Record<string, Part> = {
  core: {
    rounds: 3,
    // In this order, memory is read before any work and the browser is gone before the load begins.
    measure: async () => {
      const figures = await withGateway(databaseUrl, async (gateway) => ({
        ...(await measureStart(gateway)),
        ...(await measurePages(gateway)),
        ...(await measureHooks(gateway)),
        ...(await measureLoad(gateway)),
        sqliteAlone: await measureSqliteAlone(gateway),
      }));
      return [
        ...againstTargets({ ...figures, putRatio: figures.putSequential / figures.sqliteAlone }),
        ...(values.openclaw ? againstOpenClaw(figures, await measureOpenClaw()) : []),
      ];
    },
  },
  flows: {
    rounds: 1,
    measure: () =>
      withGateway(databaseUrl, async (gateway) => {
        await gateway.start();
        const sqliteAlone = await measureSqliteAlone(gateway);
        const figures = await measureFlows(gateway);
        return againstTargets({ ...figures, flowRatio: (WRITES_IN_A_FLOW * figures.threeStepFlows) / sqliteAlone });
      }),
  },
  readers: { rounds: 1, measure: () => withGateway(databaseUrl, measureReaders).then(againstTargets) },
};

const ON_THEIR_OWN_DATABASE: Record<string, Part> = {
  agents: {
    rounds: 1,
    // The companion is measured before the hooks add an eleventh conversation to it.
    measure: () =>
      withGateway(undefined, async (gateway) => {
        await gateway.start();
        return againstTargets({
          ...(await measurePipe(gateway)),
          ...(await measureIdleCompanion(gateway)),
          ...(await measureTextHooks(gateway)),
        });
      }),
  },
  busy: { rounds: 1, measure: measureBusyDay },
  ui: { rounds: 1, measure: () => withGateway(undefined, measureUi).then(againstTargets) },
  sessions: { rounds: 1, measure: () => withGateway(undefined, measureManySessions) },
  tasks: { rounds: 1, measure: () => withGateway(undefined, measureManyTasks) },
  costs: { rounds: 1, measure: measureCosts },
  postgres: { rounds: 1, measure: measurePostgres },
  distance: { rounds: 1, measure: measureDistantPostgres },
};

const parts = { ...ON_ANY_DATABASE, ...(!databaseUrl && ON_THEIR_OWN_DATABASE) };
const unknown = positionals.find((name) => !(name in parts));
if (unknown) throw new Error(`${unknown} is none of these parts: ${Object.keys(parts).join(", ")}`);

const measurements: Measurement[] = [];
for (const [name, part] of Object.entries(parts)) {
  if (positionals.length > 0 && !positionals.includes(name)) continue;
  const rounds = Number(values.rounds ?? part.rounds);
  for (let round = 1; round <= rounds; round += 1) {
    console.error(`==> ${name}, round ${round} of ${rounds}`);
    measurements.push(...(await part.measure()));
  }
}
console.log(report(measurements, databaseUrl ? "PostgreSQL" : "SQLite"));
if (isTiny) console.log("\nWith --tiny the sizes are not those named, and the figures mean nothing.");
