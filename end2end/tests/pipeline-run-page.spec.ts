import { test } from "../support/automation.ts";
import { traced } from "../support/pipelines.ts";
import { expect } from "../support/test.ts";

test("a run shows its arguments and every step, with those to come", async ({ page, pipelines, ui }) => {
  const steps = [
    { id: "build", run: "echo Built $((6 * 7))" },
    traced("migrate", { when: "false" }),
    traced("canary", { approval: "Roll out?" }),
    traced("announce", { when: "$canary.approved" }),
  ];
  const { flowId } = await pipelines.run({ name: "release", args: { region: { default: "eu-west" } }, steps });
  await ui.signIn(`/flows/${flowId}`);
  const rows = page.getByRole("region", { name: "Steps" }).getByRole("listitem");

  await expect(rows).toHaveText([/build.*Done/, /migrate.*Skipped/, /canary.*Needs you/, /Only if.*approved.*To come/]);
  await expect(ui.fact("region")).toHaveText("eu-west");
  await rows.first().locator("summary").click();
  await expect(rows.first()).toContainText("Built 42");

  await ui.button("Approve").click();
  await expect(rows).toHaveText([/Built 42/, /Skipped/, /Approved by owner.*Done/, /announce.*Done/]);
});

test("a failed step opens with each attempt's cause, and the rest did not run", async ({ page, pipelines, ui }) => {
  const { flowId } = await pipelines.run([
    { id: "push", run: "echo Answered $((500 + 3)) >&2; exit 1", retry: { max: 2, delay_ms: 1 } },
    traced("announce"),
  ]);

  await ui.signIn(`/flows/${flowId}`);

  await expect(page.getByRole("region", { name: "Steps" }).getByRole("listitem")).toHaveText([
    /push.*Failed.*Attempt 1.*Answered 503.*Attempt 2.*Answered 503/s,
    /announce.*Not run/,
  ]);
});
