// The phases of tools/load.mjs on a PostgreSQL that syncs to disk, with the clients dealt out to one gateway or two.
import type { Gateway } from "../../end2end/support/gateway.ts";
import type { Peer } from "../../end2end/support/peer.ts";
import { withOwnPostgres } from "../../end2end/support/postgres-server.ts";
import { typicalCard, withGateway } from "./gateways.ts";
import { connectMany, writeUntilSeen } from "./readers.ts";
import type { Measurement } from "./report.ts";
import { PHASE_MS } from "./size.ts";
import { medianMs, perSecond } from "./timing.ts";

const WRITERS = 32;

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
