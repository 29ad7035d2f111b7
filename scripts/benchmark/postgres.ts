// Load on a PostgreSQL that syncs to disk, near and far, with the clients dealt out to several gateways.
import { Cable } from "../../end2end/support/cable.ts";
import { Gateway } from "../../end2end/support/gateway.ts";
import type { Peer } from "../../end2end/support/peer.ts";
import { withOwnPostgres } from "../../end2end/support/postgres-server.ts";
import { typicalCard, withGateway } from "./gateways.ts";
import { connectMany, writeUntilSeen } from "./readers.ts";
import type { Measurement } from "./report.ts";
import { PHASE_MS } from "./size.ts";
import { medianMs, perSecond } from "./timing.ts";

const WRITERS = 32;
const DELAY_MS = 2;

export const measurePostgres = () =>
  withOwnPostgres("on", ({ url }) =>
    withGateway(url, (first) =>
      withGateway(url, async (second) => {
        await first.start();
        for (let index = 0; index < WRITERS; index += 1)
          await first.createSession(`load-${index}`, "Load", typicalCard(0));
        await measure("warm-up", [first], PHASE_MS / 6);
        const alone = await measure("one gateway", [first], PHASE_MS);
        await second.start();
        return [...alone, ...(await measure("two gateways", [first, second], PHASE_MS))];
      }),
    ),
  );

/** The database is 2 ms away in each direction. */
export const measureDistantPostgres = () =>
  withOwnPostgres("on", async ({ url }) => {
    const cable = await Cable.to(url, DELAY_MS);
    const gateways: Gateway[] = [];
    const rate = async (gatewayCount: number, writers: number) => {
      while (gateways.length < gatewayCount) {
        gateways.push(await Gateway.create({ databaseUrl: cable.url }));
        await gateways.at(-1)!.start();
      }
      const peers = await connectMany(gateways, writers);
      let writes = 0;
      const write = (peer: Peer, index: number) => () =>
        peer.rpc("progressCard.report", { sessionKey: `load-${index}`, ...typicalCard(++writes) });
      await perSecond(peers.map(write), PHASE_MS / 6);
      const value = await perSecond(peers.map(write), PHASE_MS);
      for (const peer of peers) peer.close();
      return value;
    };
    try {
      const [lone, many, one] = [await rate(1, 1), await rate(1, WRITERS), await rate(1, 8)];
      const [two, four] = [await rate(2, 16), await rate(4, 32)];
      return [
        { name: "a lone writer", unit: "/s", value: lone },
        { name: "32 writers", unit: "/s", value: many },
        { name: "32 writers against a lone one", unit: "×", value: many / lone, atLeast: 12 },
        { name: "one gateway with 8 writers", unit: "/s", value: one },
        { name: "two with 8 each", unit: "/s", value: two },
        { name: "four with 8 each", unit: "/s", value: four },
        { name: "two against one", unit: "×", value: two / one, atLeast: 1.6 },
      ].map((figure) => ({ ...figure, name: `PostgreSQL 2 ms away: ${figure.name}` }));
    } finally {
      await Promise.all(gateways.map((gateway) => gateway.dispose()));
      cable.dispose();
    }
  });

async function measure(subject: string, gateways: Gateway[], ms: number): Promise<Measurement[]> {
  let writes = 0;
  const put = (peer: Peer, index: number) => () =>
    peer.rpc("progressCard.put", { sessionKey: `load-${index}`, ...typicalCard(++writes) });
  const get = (peer: Peer, index: number) => () => peer.rpc("progressCard.get", { sessionKey: `load-${index}` });
  const figures: Measurement[] = [];
  const phase = async (
    name: string,
    unit: string,
    connected: Promise<Peer[]>,
    time: (peers: Peer[]) => Promise<number>,
  ) => {
    const peers = await connected;
    figures.push({ name: `PostgreSQL, ${subject}: ${name}`, unit, value: await time(peers) });
    for (const peer of peers) peer.close();
  };

  // These come first, while no event of another phase is under way. A lone reader is on the far gateway.
  const writer = (await connectMany(gateways, 1))[0]!;
  for (const count of [1, 100]) {
    await phase(`\`visible${count}\`, median`, " ms", connectMany(gateways.toReversed(), count), (readers) =>
      medianMs(() => writeUntilSeen(writer, readers, "load-0", "read back"), Infinity, ms),
    );
  }
  writer.close();
  await phase("`putSequential`", "/s", connectMany(gateways, 1), (peers) => perSecond(peers.map(put), ms));
  await phase("`put32`", "/s", connectMany(gateways, WRITERS), (peers) => perSecond(peers.map(put), ms));
  await phase("`get32`", "/s", connectMany(gateways, WRITERS), (peers) => perSecond(peers.map(get), ms));
  return figures;
}
