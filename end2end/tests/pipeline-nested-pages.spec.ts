import { expectAccessible } from "../support/accessibility.ts";
import { test } from "../support/automation.ts";
import { inRepository } from "../support/paths.ts";
import { HOLD, printed, traced } from "../support/pipelines.ts";
import { Repository } from "../support/repository.ts";
import { expect } from "../support/test.ts";

test("a run's page and card show the items of a loop, branches and a sub-workflow", async ({
  gateway,
  page,
  pipelines,
  ui,
}) => {
  await pipelines.write([traced("inside")], "sub.lobster");
  const { flowId } = await pipelines.start([
    { id: "both", parallel: { wait: "any", branches: [traced("fast"), traced("slow", {}, HOLD)] } },
    { id: "list", run: `echo '["tea", "rice", "salt"]'` },
    {
      id: "each",
      for_each: "$list.json",
      steps: [{ id: "buy", run: `[ $index.json = 0 ] || { ${HOLD}; }; echo $((6 * 7))` }],
    },
    { id: "sub", workflow: "sub.lobster" },
  ]);
  await ui.signIn(`/flows/${flowId}`);
  const rows = page.getByRole("region", { name: "Steps" }).locator("summary");
  const items = page.getByRole("list", { name: "Items" }).getByRole("listitem");

  await expect(rows).toHaveText([
    /both.*until one has ended.*Done/,
    /In both: fast.*Done/,
    /In both: slow.*Cancelled/,
    /list.*Done/,
    /each.*1 of 3 items.*Running/,
    /In each: buy.*Running/,
    /sub.*Runs sub.lobster.*To come/,
    /In sub: inside.*To come/,
  ]);
  expect((await gateway.card("pipeline:demo"))?.markdown).toContain("1 of 3 items done, at buy");
  await rows.nth(4).click();
  await expect(items).toHaveText([/tea.*Done.*buy: 42/, /rice.*Running/]);
  await expectAccessible(page, "a loop");

  await pipelines.release();
  await expect(items).toHaveText([/tea.*Done/, /rice.*Done/, /salt.*Done/]);
  await expect(rows.last()).toHaveText(/inside.*Done/);
});

test("an input is a form made from its schema, and an answer that does not fit leaves it open", async ({
  page,
  pipelines,
  ui,
}) => {
  const properties = { size: { type: "integer", maximum: 9 }, rush: { type: "boolean" }, note: { type: "string" } };
  const responseSchema = { properties, required: ["size", "rush"] };
  const run = await pipelines.run([
    { id: "draft", run: "echo Three crates" },
    { id: "order", input: { prompt: "How many?", responseSchema, defaults: { rush: false, note: "none" } } },
  ]);
  await ui.signIn("/");
  const request = page.getByRole("group", { name: "Question" });
  await expect(request).toContainText(/How many\?.*Three crates.*size.*rush.*note/s);

  await request.getByLabel("size").fill("12");
  await request.getByLabel("note").fill("");
  await ui.button("Answer").click();
  await expect(request.getByRole("alert")).toContainText("/size");
  await expectAccessible(page, "a form");
  await request.getByLabel("size").fill("3");
  await ui.signIn(`/flows/${run.flowId}`);
  await expect(request.getByLabel("size")).toHaveValue("3");
  await ui.button("Answer").click();

  await expect.poll(async () => (await pipelines.get(run)).output).toEqual([{ size: 3, rush: false }]);
  await expect(page.getByRole("region", { name: "Steps" })).toContainText("Answered by owner");
});

test("cancelling a run at its input asks first, and sends no answer", async ({ page, pipelines, ui }) => {
  const responseSchema = { properties: { note: { type: "string" } } };
  const run = await pipelines.run([{ id: "order", input: { prompt: "Any note?", responseSchema } }]);
  await ui.signIn("/");
  const dialog = page.getByRole("dialog", { name: "Cancel this run?" });

  await ui.button("Cancel the run").click();
  await dialog.getByRole("button", { name: "Keep it" }).click();
  expect((await pipelines.get(run)).status).toBe("needs_input");
  await ui.button("Cancel the run").click();
  await dialog.getByRole("button", { name: "Cancel the run" }).click();

  await expect.poll(async () => (await pipelines.get(run)).status).toBe("cancelled");
});

test("the example tidies the merged branches of a repository", async ({ gateway, pipelines }) => {
  const repository = await Repository.create(gateway, { "README.md": "" });
  for (const branch of ["a;b", "kept", "old"]) await repository.git("branch", branch);
  const args = ["pipeline", "run", inRepository("examples/tidy-branches.lobster")];

  let run = await printed(gateway.cli(args, { cwd: repository.path }));
  expect(run.requiresInput).toMatchObject({
    prompt: "What should become of a;b?",
    subject: expect.stringContaining("Work"),
  });
  for (const action of ["delete", "keep", "archive"]) run = await pipelines.respond(run, { action });

  expect(run.output?.[0]).toMatch(/a;b +delete.*kept +keep.*old +archive.*Not merged yet: 0/s);
  expect(await repository.git("for-each-ref", "--format=%(refname:short)")).toBe("kept\nmain\narchive/old\n");
});
