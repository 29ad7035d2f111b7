import { test as acpTest } from "../support/acp.ts";
import { test } from "../support/automation.ts";
import { asQuestion, workingClaude } from "../support/hooks.ts";
import { traced } from "../support/pipelines.ts";
import { expect } from "../support/test.ts";
import { sessionPath } from "../support/ui.ts";

test("a double click passes one of two gates, and the page says who answered", async ({ page, pipelines, ui }) => {
  const run = await pipelines.run([
    traced("build", { approval: "Deploy to staging?" }),
    traced("staging", { approval: "Deploy to production?" }),
    traced("production"),
  ]);
  await ui.signIn(`/flows/${run.flowId}`);

  await ui.clickThrough("Approve", "production");
  await ui.button("Refuse").click();

  await expect(page.getByRole("main")).toContainText(
    /staging\? Approved by owner in the browser.*production\? Refused by owner in the browser/,
  );
  expect(await pipelines.trail()).toEqual(["build", "staging"]);
});

test("a double click allows one of two commands", async ({ model, ui }) => {
  await ui.signIn(sessionPath("release"));
  await ui.send("Do the sums");
  const reply = await model.next();
  reply.streamsCall("exec", { command: "echo first-$((1 + 1))" }).calls("exec", { command: "echo second-$((2 + 2))" });

  await ui.clickThrough("Allow", "second");
  await ui.button("Deny").click();

  const { context } = await model.next();
  expect(context).toContain("first-2");
  expect(context).not.toContain("second-4");
  await expect(ui.transcript).toContainText(/Allowed by owner in the browser: echo first.*Denied by owner/s);
});

test("a gate shows the last of 121 payments", async ({ pipelines, ui }) => {
  const payments = [...Array<object>(120).fill({ to: "Supplier", amount: 10 }), { to: "Nobody", amount: 990_000 }];
  await pipelines.write(JSON.stringify(payments), "payments.json");
  const { flowId } = await pipelines.run([{ id: "list", run: "cat payments.json", approval: "Pay these?" }]);

  await ui.signIn(`/flows/${flowId}`);

  await expect(ui.approval).toContainText(/Pay these\?.*Supplier.*990000/s);
});

test("a gate shows its items beside what the step printed", async ({ pipelines, ui }) => {
  const approval = { prompt: "Delete these?", items: ["ledger.csv"] };
  const { flowId } = await pipelines.run([{ id: "list", run: "echo Checked one file", approval }]);

  await ui.signIn(`/flows/${flowId}`);

  await expect(ui.approval).toContainText(/Checked one file.*ledger\.csv/s);
});

acpTest("a hosted agent's edit shows its diff, and whatever else it was given", async ({ acp, gateway, ui }) => {
  await gateway.send("port", "Raise the rate");
  const content = [{ type: "diff", path: "tax.py", oldText: "rate = 5\n", newText: "rate = 7\n" }];
  const rawInput = { file_path: "tax.py", new_string: "rate = 7", mode: "0777" };
  const answer = (await acp.next()).asks({ title: "Edit tax.py", kind: "edit", content, rawInput });

  await ui.signIn(sessionPath("port"));

  await expect(ui.approval.locator(".removed")).toHaveText("-rate = 5");
  await expect(ui.approval.locator(".added")).toHaveText("+rate = 7");
  await expect(ui.approval).toContainText('"mode": "0777"');
  await expect(ui.approval).not.toContainText("new_string");
  await ui.button("Allow").click();
  expect(await answer).toBe("allow_once");
});

test("a request past 1 MiB says that it is cut, and can only be denied", async ({ gateway, ui }) => {
  const claude = await workingClaude(gateway);
  const { id, decision } = await claude.waits("Write", {
    file_path: "data.txt",
    content: `${"x".repeat(999)}\n`.repeat(1100),
  });

  await ui.signIn(sessionPath(claude.session));

  await expect(ui.approval.getByText("This is cut short")).toBeVisible();
  await expect(ui.approval.getByRole("button")).toHaveText(["Deny"]);
  await expect(gateway.rpc("approvals.resolve", { id, decision: "allow" })).rejects.toThrow("only be refused");
  await ui.approval.getByLabel("Reason for the agent").fill("Split it");
  await ui.button("Deny").click();
  expect(JSON.stringify(await decision())).toMatch(/"deny".*Split it/);
});

test("characters that hide or reorder are spelled out", async ({ gateway, ui }) => {
  const claude = await workingClaude(gateway);
  await claude.waits("Bash", { command: "echo \u202eeno\u200b\rtwo" });

  await ui.signIn(sessionPath(claude.session));

  await expect(ui.approval).toContainText(String.raw`echo \u{202e}eno\u{200b}\rtwo`);
});

test("a command's right-to-left words stand in the order that the shell reads", async ({ gateway, ui }) => {
  const claude = await workingClaude(gateway);
  await claude.waits("Bash", { command: "cp קובץ גיבוי" });

  await ui.signIn(sessionPath(claude.session));

  const left = async (word: string) => (await ui.approval.getByText(word, { exact: true }).boundingBox())!.x;
  expect(await left("קובץ")).toBeLessThan(await left("גיבוי"));
});

test("a coding agent's question takes several answers", async ({ gateway, page, ui }) => {
  const claude = await workingClaude(gateway);
  const [question] = asQuestion("Which files?", "tax.py", "total.py", "cli.py").questions;
  const { decision } = await claude.waits("AskUserQuestion", { questions: [{ ...question, multiSelect: true }] });
  await ui.signIn(sessionPath(claude.session));

  for (const name of ["tax.py", "cli.py"]) await page.getByRole("checkbox", { name }).check();
  await ui.button("Answer").click();

  expect(await decision()).toMatchObject({ updatedInput: { answers: { "Which files?": "tax.py, cli.py" } } });
});
