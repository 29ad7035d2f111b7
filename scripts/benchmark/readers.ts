// What thousands of connected readers cost, and how soon a write reaches them all.
import type { Gateway } from "../../end2end/support/gateway.ts";
import { Peer } from "../../end2end/support/peer.ts";
import type { Card } from "../../end2end/support/wire.ts";
import { typicalCard } from "./gateways.ts";
import { scaled } from "./size.ts";
import { medianMs } from "./timing.ts";
import { residentMib } from "./usage.ts";

const CONNECTED_AT_ONCE = 50;
const WRITES = 21;

export async function measureReaders(gateway: Gateway) {
  await gateway.start();
  await gateway.createSession("watched", "Watched", typicalCard(0));
  const [writer, readers] = [await Peer.connect(gateway), await connectMany([gateway], scaled(5000))];
  return {
    readersHeardMs: await medianMs(() => writeUntilSeen(writer, readers, "watched", "hear"), WRITES),
    readersReadMs: await medianMs(() => writeUntilSeen(writer, readers, "watched", "read back"), WRITES),
    readersMib: await residentMib(gateway.server.pid),
  };
}

/** Deals the connections out to the gateways in turn. They keep no events. */
export async function connectMany(gateways: Gateway[], count: number) {
  const peers: Peer[] = [];
  while (peers.length < count) {
    const length = Math.min(CONNECTED_AT_ONCE, count - peers.length);
    peers.push(
      ...(await Promise.all(Array.from({ length }, (_, index) => Peer.connect(gateways[index % gateways.length]!)))),
    );
  }
  for (const peer of peers) peer.onEvent = () => {};
  return peers;
}

/** Nobody else may write meanwhile. */
export async function writeUntilSeen(writer: Peer, readers: Peer[], sessionKey: string, how: "hear" | "read back") {
  const read = async (reader: Peer) =>
    (await reader.rpc<{ card: Card }>("progressCard.get", { sessionKey })).card.revision;
  const sightings = readers.map(
    (reader) =>
      new Promise<number>((resolve) => {
        reader.onEvent = (event, payload) => {
          if (event === "progressCard.changed") resolve(how === "hear" ? (payload as Card).revision : read(reader));
        };
      }),
  );
  const { card } = await writer.rpc<{ card: Card }>("progressCard.put", { sessionKey, ...typicalCard(Date.now()) });
  if ((await Promise.all(sightings)).some((revision) => revision !== card.revision))
    throw new Error("a reader saw a stale card");
}
