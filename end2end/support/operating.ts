import { Gateway } from "./gateway.ts";
import { Load } from "./load.ts";
import { test as base } from "./model.ts";

interface Fixtures {
  /** Starts a further gateway, by default with the first one's config and database. */
  startGateway: (options?: { config?: string; databaseUrl?: string }) => Promise<Gateway>;
  /** A second gateway. The first, `gateway`, leads. */
  other: Gateway;
  startLoad: (gateway: Gateway) => Promise<Load>;
}

/** Tests of several gateways, and of faults under load. */
export const test = base.extend<Fixtures>({
  startGateway: async ({ config, databaseUrl }, use, testInfo) => {
    const gateways: Gateway[] = [];
    await use(async (options) => {
      const gateway = await Gateway.create({ config, databaseUrl, ...options });
      gateways.push(gateway);
      await gateway.start();
      return gateway;
    });
    for (const gateway of gateways) {
      if (testInfo.status !== testInfo.expectedStatus && gateway.url) {
        await testInfo.attach("further gateway's log", { body: gateway.server.stderr });
      }
      await gateway.dispose();
    }
  },

  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- Naming the first gateway starts it first.
  other: async ({ gateway, startGateway }, use) => use(await startGateway()),

  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  startLoad: async ({}, use) => {
    const loads: Load[] = [];
    await use(async (gateway) => {
      const load = new Load(gateway);
      loads.push(load);
      await load.advances();
      return load;
    });
    await Promise.all(loads.map((load) => load.stop()));
  },
});

/** Another gateway takes over a dead one's work within this time. */
export const TAKEOVER = { timeout: 30_000 };

export async function metric(gateway: Gateway, name: string) {
  const response = await fetch(`${gateway.url}/metrics`, { headers: { authorization: `Bearer ${gateway.token}` } });
  return Number(new RegExp(`^headway_${name} (\\d+)$`, "m").exec(await response.text())?.[1]);
}
