import { mergeTests } from "@playwright/test";
import { addRule, ALLOW_LOOPBACK, test as withAlerts } from "../support/alerts/test.ts";
import type { Gateway } from "../support/gateway.ts";
import { workingClaude } from "../support/hooks.ts";
import { TAKEOVER, test as withGateways } from "../support/operating.ts";
import { Peer } from "../support/peer.ts";
import { traced } from "../support/pipelines.ts";
import { expect } from "../support/test.ts";
import { keyOf, type Request } from "../support/wire.ts";

const test = mergeTests(withGateways, withAlerts);
test.use({ database: "PostgreSQL", moreConfig: ALLOW_LOOPBACK });

const approvals = async (gateway: Gateway) => (await gateway.rpc<{ approvals: Request[] }>("approvals.list")).approvals;

/** The answers that a session's transcript records, as "Allowed by ada". */
async function recorded(gateway: Gateway, session: string) {
  const history = await gateway.rpc("chat.history", { sessionKey: keyOf(session) });
  return JSON.stringify(history).match(/(Allowed|Approved|Denied|Refused) by \w+/g);
}

async function person(gateway: Gateway, name: string, decision: "allow" | "deny") {
  const { token } = await gateway.rpc<{ token: string }>("tokens.create", { name, scope: "admin" });
  return { name, decision, peer: await Peer.connect(gateway, token) };
}

/** All answer at once, and exactly one must win. Returns that one. */
async function race(id: string, people: Awaited<ReturnType<typeof person>>[]) {
  const responses = await Promise.all(
    people.map(({ peer, decision }) => peer.request("approvals.resolve", { id, decision })),
  );
  expect(responses.filter(({ ok }) => !ok)).toMatchObject([{ error: { code: "INVALID_REQUEST" } }]);
  return people[responses.findIndex(({ ok }) => ok)]!;
}

test("a coding agent's request is listed and answered through the other gateway, once", async ({ gateway, other }) => {
  const claude = await workingClaude(gateway);
  const { id, decision } = await claude.waits("Bash", { command: "make test" });
  expect(await approvals(other)).toMatchObject([{ id, command: "make test", canAnswer: true }]);

  await other.rpc("approvals.resolve", { id, decision: "allow" });

  expect(await decision()).toMatchObject({ behavior: "allow" });
  for (const each of [gateway, other]) {
    await expect.poll(() => approvals(each)).toEqual([]);
    await expect(each.rpc("approvals.resolve", { id, decision: "allow" })).rejects.toThrow("Allowed by owner");
  }

  // An answer that came twice would allow this too.
  await claude.uses("Bash", { command: "make test" });
  const again = await claude.waits("Bash", { command: "make test" });
  await other.rpc("approvals.resolve", { id: again.id, decision: "deny" });
  expect(await again.decision()).toMatchObject({ behavior: "deny" });
  expect(await recorded(other, claude.session)).toEqual(["Allowed by owner", "Denied by owner"]);
});

test("of two answers at once through different gateways, a coding agent gets one", async ({ gateway, other }) => {
  const people = [await person(gateway, "ada", "allow"), await person(other, "bob", "deny")];
  const claude = await workingClaude(gateway);
  const { id, decision } = await claude.waits("Bash", { command: "make deploy" });

  const winner = await race(id, people);

  expect(await decision()).toMatchObject({ behavior: winner.decision });
  expect(await recorded(other, claude.session)).toEqual([winner.name === "ada" ? "Allowed by ada" : "Denied by bob"]);
});

test("two approvals at once through different gateways pass one of two gates", async ({
  gateway,
  other,
  pipelines,
}) => {
  const people = [await person(gateway, "ada", "allow"), await person(other, "bob", "allow")];
  const run = await pipelines.run([
    traced("build", { approval: "Deploy to staging?" }),
    traced("staging", { approval: "Deploy to production?" }),
    traced("production"),
  ]);
  const id = run.requiresApproval!.approvalId;

  const winner = await race(id, people);

  await expect.poll(() => approvals(other)).toMatchObject([{ command: "Deploy to production?" }]);
  // The loser may also come only now, with the second gate waiting.
  for (const { peer } of people) {
    await expect(peer.rpc("approvals.resolve", { id, decision: "allow" })).rejects.toThrow(`by ${winner.name}`);
  }
  expect(await pipelines.flow(run)).toMatchObject({ status: "waiting", currentStep: "staging" });
  expect(await pipelines.trail()).toEqual(["build", "staging"]);
  expect(await recorded(other, "pipeline:demo")).toEqual([`Approved by ${winner.name}`]);
});

test("a request on the gateway that does not lead alerts once, also after the leader is killed", async ({
  gateway,
  other,
  webhook,
}) => {
  test.slow();
  const { id } = await addRule(other, "webhook", webhook.url, { on: ["needs_you"] });
  const asks = async (command: string) => (await workingClaude(other)).waits("Bash", { command });
  const sent = (...parts: string[]) => parts.map((part) => expect.stringContaining(part) as unknown);

  await asks("make before");
  await expect.poll(() => webhook.texts).toEqual(sent("make before"));
  // The next message to a place goes out only once the last is noted as sent.
  await other.rpc("alerts.test", { id });

  await gateway.stop("SIGKILL");
  await asks("make after");

  await expect.poll(() => webhook.texts, TAKEOVER).toEqual(sent("make before", "This is a test", "make after"));
  // A repeat would come before this.
  await other.rpc("alerts.test", { id });
  expect(webhook.texts).toEqual(sent("make before", "This is a test", "make after", "This is a test"));
});
