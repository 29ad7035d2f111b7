import { once } from "node:events";
import { request, type IncomingMessage } from "node:http";
import { metric, test } from "../support/operating.ts";
import { Peer } from "../support/peer.ts";
import { expect } from "../support/test.ts";
import { sessionPath } from "../support/ui.ts";
import { keyOf } from "../support/wire.ts";

const NOTE_BYTES = 8192;
const sessionKey = keyOf("job");

test.beforeEach(({ gateway }) => gateway.createSession("job", "Job", { markdown: "Kept" }));

test("a reader that never reads is dropped, and holds up nobody", async ({ flows, gateway }) => {
  test.slow();
  const [deaf, attentive] = [await Peer.subscribe(gateway), await Peer.connect(gateway)];
  deaf.socket.pause();

  // Far more than the sockets' buffers hold.
  let flow = await flows.create("Loud");
  for (let count = 0; count < 24; count += 1) {
    flow = await flows.move(flow, "resume", { stateJson: "x".repeat(1_000_000) });
    await gateway.put("job", { markdown: `Write ${count}` });
  }
  await expect.poll(() => attentive.heard("progressCard.changed")).toHaveLength(24);

  await expect.poll(() => metric(gateway, "slow_readers_total"), { timeout: 45_000 }).toBe(1);
  deaf.socket.resume();
  await deaf.closed;
  expect(await attentive.rpc("progressCard.get", { sessionKey })).toMatchObject({ card: { revision: 25 } });
  expect((await flows.get(flow)).revision).toBe(24);
});

test("oversized and deeply nested params are refused on every transport", async ({ gateway }) => {
  const peer = await Peer.connect(gateway);
  const post = (path: string, body: string) =>
    fetch(gateway.url + path, {
      method: "POST",
      headers: {
        authorization: `Bearer ${gateway.token}`,
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
      },
      body,
    });
  const nested = (open: string, close: string, depth: number) => `${open.repeat(depth)}0${close.repeat(depth)}`;
  const values = [
    JSON.stringify("x".repeat(4 << 20)),
    nested("[", "]", 120),
    nested("[", "]", 200_000),
    nested('{"a":', "}", 200_000),
  ];

  for (const value of values) {
    for (const [method, params] of [
      ["progressCard.put", `{"sessionKey":"job","markdown":${value}}`],
      ["progressCard.put", `{"sessionKey":"job","plan":${value}}`],
      ["flows.createManaged", `{"sessionKey":"job","controllerId":"c","goal":"g","stateJson":${value}}`],
    ] as const) {
      const what = params.slice(0, 80);
      expect((await peer.request(method, params)).error?.code, what).toBe("INVALID_REQUEST");
      expect((await post(`/rpc/${method}`, params)).status, what).toBe(400);
    }
    const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"progress_card","arguments":{"markdown":${value}}}}`;
    const response = await post("/mcp?session=job", call);
    if (response.ok) expect(await response.text()).toMatch(/"isError":true|"error":/);
    else expect(response.status).toBeLessThan(500);
  }

  expect(await gateway.card("job")).toMatchObject({ revision: 1, markdown: "Kept" });
  expect(await peer.rpc("flows.query")).toEqual({ flows: [] });
});

test("notes that nest as deeply as their size allows are shown, by the server and in the browser", async ({
  gateway,
  ui,
}) => {
  test.slow();
  await ui.openDetails("job");
  const nests = [
    [">", ""],
    ["- ", ""],
    ["1. ", ""],
    ["*a ", " a*"],
    ["[", "](x)"],
    ["<div>", ""],
    ["<b>", ""],
    ["<table><td>", ""],
    ["![", "](x)"],
  ] as const;

  for (const [index, [open, close]] of nests.entries()) {
    const depth = Math.floor((NOTE_BYTES - 32) / (open.length + close.length));
    const markdown = `Note ${index}\n\n${open.repeat(depth)}core${close.repeat(depth)}`;
    await gateway.put("job", { markdown });
    await expect(ui.note, open).toContainText(`Note ${index}`);
    const page = await ui.page.request.get(`${gateway.url}/embed/job?view=card`);
    expect((await page.text()).includes(`>Note ${index}</p>`), open).toBe(true);
  }

  await expect(gateway.put("job", { markdown: "x".repeat(NOTE_BYTES + 1) })).rejects.toThrow("400");
  await ui.visit(sessionPath("job"));
  expect(await gateway.history("job")).toHaveLength(1 + nests.length);
});

test("a flood of bad tokens is refused and counted, and locks nobody out", async ({ gateway, startLoad }) => {
  const EACH_WAY = 100;
  const token = await gateway.createToken("read");
  const load = await startLoad(gateway);
  const ways = [
    async (guess: string) => {
      const response = await fetch(`${gateway.url}/rpc/health`, {
        method: "POST",
        headers: { authorization: `Bearer ${guess}` },
      });
      expect(response.status).toBe(401);
    },
    async (guess: string) => {
      expect((await fetch(gateway.url, { method: "POST", body: new URLSearchParams({ token: guess }) })).status).toBe(
        401,
      );
    },
    async (guess: string) => {
      const peer = await Peer.open(gateway);
      await peer.greet(guess);
      expect(await peer.closed).toBe(1008);
    },
  ];

  let isOver = false;
  const guesses = ways.flatMap((way) => Array.from({ length: EACH_WAY }, (_, index) => way(`hw_guess${index}`)));
  const flood = Promise.all(guesses).finally(() => (isOver = true));
  while (!isOver) {
    const holder = await Peer.connect(gateway, token);
    expect(await holder.rpc("progressCard.get", { sessionKey })).toMatchObject({ card: { markdown: "Kept" } });
    holder.close();
  }
  await flood;

  expect(await metric(gateway, "bad_tokens_total")).toBe(guesses.length);
  expect(load.failures).toBe(0);
  await load.expectNothingLost();
});

test("a body that never ends is answered with 408, even if it trickles", async ({ gateway }) => {
  test.slow();
  const statusOf = async (path: string, headers: Record<string, string>, trickles: boolean) => {
    const post = request(gateway.url + path, { method: "POST", headers });
    post.write(" ");
    const drip = setInterval(() => trickles && post.write(" "), 700);
    try {
      return ((await once(post, "response")) as [IncomingMessage])[0].statusCode;
    } finally {
      clearInterval(drip);
      post.destroy();
    }
  };
  const form = { "content-type": "application/x-www-form-urlencoded" };
  const json = {
    authorization: `Bearer ${gateway.token}`,
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
  };

  const statuses = await Promise.all([
    statusOf("/", { ...form, "content-length": "1000" }, false),
    statusOf("/", form, true),
    statusOf("/rpc/health", json, true),
    statusOf("/mcp?session=job", json, false),
  ]);

  expect(statuses).toEqual([408, 408, 408, 408]);
});
