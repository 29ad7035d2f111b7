import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Flows } from "../support/flows.ts";
import { test } from "../support/operating.ts";
import { Peer } from "../support/peer.ts";
import { expect } from "../support/test.ts";
import { keyOf } from "../support/wire.ts";

test.use({ database: "PostgreSQL" });

const sessionKey = keyOf("job");

interface ChatEvent {
  seq: number;
  state: string;
  deltaText?: string;
}

const chatOf = (peer: Peer) => peer.heard<ChatEvent>("chat");
const streamed = (peer: Peer) =>
  chatOf(peer)
    .map(({ deltaText }) => deltaText)
    .join("");
const lastState = (peer: Peer) => chatOf(peer).at(-1)?.state;
const counting = (length: number) => Array.from({ length }, (_, index) => index + 1);

test("cards written through both gateways at once are announced on both, in order", async ({ gateway, other }) => {
  await gateway.createSession("job", "Job");
  const readers = [await Peer.connect(gateway), await Peer.connect(other)];

  await Promise.all(
    [gateway, other, gateway, other].map(async (writer) => {
      for (const number of counting(25)) await writer.put("job", { markdown: `Write ${number}` });
    }),
  );

  for (const reader of readers) {
    const revisions = () => reader.heard<{ revision: number }>("progressCard.changed").map(({ revision }) => revision);
    await expect.poll(revisions).toEqual(counting(100));
  }
  expect(await other.card("job")).toEqual(await gateway.card("job"));
});

test("a page on one gateway follows a card written through the other", async ({ gateway, other, ui }) => {
  await gateway.createSession("job", "Job", { markdown: "Old news" });
  await ui.openDetails("job");
  await other.put("job", { markdown: "Fresh news" });
  await expect(ui.note).toHaveText("Fresh news");
});

test("a limited token hears only of its own sessions from the other gateway", async ({ gateway, other }) => {
  const reader = await Peer.subscribe(other, await gateway.createToken("read", "job"));
  for (const name of ["secret", "job"]) await gateway.createSession(name, name, { markdown: "News" });

  const keys = (event: string) => new Set(reader.heard<{ sessionKey: string }>(event).map((about) => about.sessionKey));
  await expect.poll(() => keys("progressCard.changed")).toEqual(new Set([sessionKey]));
  expect(keys("sessions.changed")).toEqual(new Set([sessionKey]));
});

test("a reply streams to the other gateway's readers, and a gateway that joins leaves it alone", async ({
  gateway,
  model,
  other,
  startGateway,
}) => {
  const [near, far] = [await Peer.connect(gateway), await Peer.connect(other)];
  await gateway.send("job", "Tell a story");
  const reply = (await model.next()).streams("Once ").streams("upon ");
  await expect.poll(() => streamed(far)).toBe("Once upon ");

  await startGateway();
  reply.says("a time.");

  for (const reader of [near, far]) await expect.poll(() => lastState(reader)).toBe("final");
  expect(streamed(far)).toBe("Once upon a time.");
  expect(chatOf(far)).toEqual(chatOf(near));
});

test("a stop through one gateway ends the other's run, and keeps what was written", async ({
  gateway,
  model,
  other,
}) => {
  const [near, far] = [await Peer.connect(gateway), await Peer.connect(other)];
  await gateway.send("job", "Write an essay");
  const reply = (await model.next()).streams("It was a dark night");
  await expect.poll(() => streamed(far)).toBe("It was a dark night");

  expect(await other.rpc("chat.abort", { sessionKey })).toMatchObject({ aborted: true });

  await expect.poll(() => lastState(near)).toBe("aborted");
  reply.calls("progress_card", { markdown: "Too late" });
  await gateway.send("job", "Try again");
  expect((await model.next()).lastMessage).toContain("Try again");
  expect(await other.card("job")).toBeNull();
  expect.soft(JSON.stringify(await other.rpc("chat.history", { sessionKey }))).toContain("It was a dark night");
  expect(
    chatOf(near)
      .slice(0, 3)
      .map(({ seq }) => seq),
  ).toEqual(counting(3));
});

test("a message through one gateway steers the other's run", async ({ gateway, model, other }) => {
  await gateway.send("job", "Write an essay");
  const request = await model.next();

  await other.send("job", "Make it short");
  request.calls("list", { path: "." });

  const steered = await model.next();
  expect(steered.lastMessage).toContain("Make it short");
  steered.says("Short.");
  await expect.poll(async () => await other.session("job")).toMatchObject({ hasActiveRun: false, status: "done" });
});

test("a refresh through one gateway reaches the other's run", async ({ gateway, model, other }) => {
  await gateway.createSession("job", "Job", { markdown: "Old news" });
  const reader = await Peer.connect(other);
  await gateway.send("job", "Work");
  const request = await model.next();

  await other.rpc("progressCard.refresh", { sessionKey, idempotencyKey: "once" });
  request.calls("list", { path: "." });

  const asked = await model.next();
  expect(asked.lastMessage).toContain("progress_card");
  asked.calls("progress_card", { markdown: "Fresh news" });
  await expect.poll(() => reader.heard("progressCard.changed")).toContainEqual({ sessionKey, revision: 2 });
});

test("an answer and an approval through one gateway reach the other's run", async ({ gateway, model, other }) => {
  const person = await Peer.connect(other);
  const requested = async (kind: string) => {
    await expect.poll(() => person.heard(kind)).toHaveLength(1);
    return person.heard<{ id: string }>(kind)[0]!.id;
  };
  await gateway.send("job", "Ship it");

  await model.calls("ask_user", { question: "Which name?" });
  await person.rpc("questions.answer", { id: await requested("question"), answer: "Kestrel" });
  const answered = await model.next();
  expect(answered.lastMessage).toContain("Kestrel");

  answered.calls("exec", { command: "echo sum-$((20 + 22))" });
  await person.rpc("approvals.resolve", { id: await requested("approval"), decision: "allow" });
  expect((await model.next()).lastMessage).toContain("sum-42");
});

test("a cancel through one gateway stops the other's command", async ({ flows, gateway, other }) => {
  const flow = await flows.create("Long");
  const command = [
    "sh",
    "-c",
    "trap 'echo stopped > state.txt; exit' TERM; echo running > state.txt; sleep 600 & wait",
  ];
  const { taskId } = await flows.runTask(flow, "Sleep", { command });
  const state = () => readFile(join(gateway.folder, "state.txt"), "utf8").catch(() => "");
  await expect.poll(state).toBe("running\n");

  await other.rpc("tasks.cancel", { taskId });

  await expect.poll(state).toBe("stopped\n");
  await expect.poll(async () => (await new Flows(other).get(flow)).tasks).toMatchObject([{ status: "cancelled" }]);
});

test("a token that is limited or revoked through one gateway is so on the other", async ({ gateway, other }) => {
  await gateway.createSession("job", "Job");
  const token = await gateway.createToken("read", "job");
  const guest = await Peer.connect(other, token);
  await guest.rpc("progressCard.get", { sessionKey });

  await gateway.rpc("tokens.update", { name: "read", sessions: [keyOf("elsewhere")] });
  await expect.poll(() => guest.heard("access.changed")).toHaveLength(1);
  await expect(guest.rpc("progressCard.get", { sessionKey })).rejects.toThrow("FORBIDDEN");

  await gateway.rpc("tokens.revoke", { name: "read" });
  expect(await guest.closed).toBe(1008);
  await expect(Peer.connect(other, token)).rejects.toThrow("revoked");
});

test("a sign-in through one gateway holds on the other, until it signs out", async ({ gateway, other }) => {
  const body = new URLSearchParams({ token: await gateway.createToken("write") });
  const signedIn = await fetch(gateway.url, { method: "POST", body, redirect: "manual" });
  const cookie = signedIn.headers.get("set-cookie")!.split(";")[0]!;
  const tab = await Peer.open(other, { cookie: cookie.replace(gateway.port, other.port), origin: other.url });
  expect(await tab.greet()).toMatchObject({ ok: true });

  await fetch(`${gateway.url}/sign-out`, { method: "POST", headers: { cookie }, redirect: "manual" });

  await tab.closed;
});
