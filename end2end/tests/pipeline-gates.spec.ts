import { test } from "../support/automation.ts";
import { printed, traced } from "../support/pipelines.ts";
import { expect } from "../support/test.ts";
import { doing, todo } from "../support/wire.ts";

const gated = (approval: unknown = "Post it?") => [
  traced("draft", { approval }, `echo '[{"title": "Tides"}]'`),
  traced("post", { when: "$draft.approved", stdin: "$draft.stdout" }, "cat"),
];

test("a gate shows the step's output, needs a person, and keeps its token to itself", async ({
  gateway,
  pipelines,
}) => {
  const gate = await pipelines.run(gated());

  expect(gate).toMatchObject({
    code: 0,
    status: "needs_approval",
    requiresApproval: {
      type: "approval_request",
      prompt: "Post it?",
      items: [{ title: "Tides" }],
      preview: '[{"title": "Tides"}]',
    },
  });
  const [flow, session, card] = [
    await pipelines.flow(gate),
    await gateway.session("pipeline:demo"),
    await gateway.card("pipeline:demo"),
  ];
  expect(flow).toMatchObject({ status: "waiting", currentStep: "draft" });
  expect(session?.progressState).toBe("needs_you");
  expect(card?.steps).toEqual([doing("draft"), todo("post")]);
  expect(JSON.stringify([flow, session, card])).not.toContain(gate.requiresApproval!.resumeToken);

  const resume = gateway.cli(["pipeline", "resume", "--id", gate.requiresApproval!.approvalId, "--approve", "yes"]);
  expect(await printed(resume)).toMatchObject({ code: 0, status: "ok", output: [{ title: "Tides" }] });
  expect(await pipelines.trail()).toEqual(["draft", "post"]);
  expect(await pipelines.answer(gate, "yes")).toMatchObject({ code: 1, error: { type: "runtime_error" } });
});

test("a prompt in the step's output wins over the file's", async ({ pipelines }) => {
  const gate = await pipelines.run([{ id: "ask", run: `echo '{"prompt": "Send 3 mails?"}'`, approval: "Send?" }]);

  expect(gate.requiresApproval?.prompt).toBe("Send 3 mails?");
});

test("a refusal cancels the run, also for steps with no condition", async ({ pipelines }) => {
  const gate = await pipelines.run([{ id: "ask", approval: "required" }, traced("never")]);

  expect(await pipelines.answer(gate, "no")).toMatchObject({ code: 0, status: "cancelled", output: [] });
  expect((await pipelines.flow(gate)).status).toBe("cancelled");
  expect(await pipelines.trail()).toEqual([]);
});

test("a token dies with its flow", async ({ gateway, pipelines }) => {
  const gate = await pipelines.run(gated());
  await gateway.headway("tasks", "flow", "cancel", gate.flowId);

  expect(await pipelines.answer(gate, "yes")).toMatchObject({ code: 1, error: { type: "runtime_error" } });
  await expect.poll(() => gateway.state("pipeline:demo")).toBe("stopped");
  expect(await pipelines.trail()).toEqual(["draft"]);
});

for (const approval of [{ required_approver: "dana" }, { requireDifferentApprover: true }]) {
  test(`${Object.keys(approval)[0]} turns the owner away, and leaves the gate open`, async ({ gateway, pipelines }) => {
    const { token } = await gateway.rpc<{ token: string }>("tokens.create", { name: "dana", scope: "admin" });
    const gate = await pipelines.run(gated(approval));

    for (const answer of ["yes", "no"] as const) {
      const refused = await pipelines.answer(gate, answer);
      expect(refused).toMatchObject({ code: 1, flowId: gate.flowId });
      expect(refused.error?.message).toContain('"owner"');
    }
    expect(await pipelines.answer(gate, "yes", token)).toMatchObject({ status: "ok" });
  });
}

test("an argument can name the initiator, who then may not approve", async ({ pipelines }) => {
  const gate = await pipelines.run(
    gated({ require_different_approver: true, initiated_by: "${who}" }),
    "--args-json",
    '{"who": "owner"}',
  );

  expect((await pipelines.answer(gate, "yes")).error?.message).toContain("another approver");
});

test("a write token can neither answer a gate nor move the flow past it", async ({ gateway, pipelines }) => {
  const [gate, token] = [await pipelines.run(gated()), await gateway.createToken("write")];
  const { flowId, ownerKey, revision } = await pipelines.flow(gate);
  const params = JSON.stringify({ flowId, sessionKey: ownerKey, expectedRevision: revision });

  expect((await pipelines.answer(gate, "yes", token)).error?.message).toContain("admin");
  await gateway.cli(["call", "flows.resume", "--params", params], { env: { HEADWAY_TOKEN: token } }).exited;

  expect(await pipelines.flow(gate)).toMatchObject({ status: "waiting", revision });
});
