import { expect, test } from "../support/test.ts";
import { bar, sessionPath } from "../support/ui.ts";
import { doing, done, todo } from "../support/wire.ts";

test("History tells what each revision changed, charts the bar and opens an earlier card", async ({
  gateway,
  page,
  ui,
}) => {
  await gateway.createSession("release", "Release", {
    markdown: `${bar("Files", 1, 8)}\n\nThe first note`,
    plan: [doing("Compile"), todo("Fax")],
  });
  await gateway.put("release", { markdown: bar("Files", 4, 8), plan: [done("Compile"), doing("Publish")] });
  await ui.openDetails("release");
  const history = page.locator("#card-history");
  const entry = (revision: number) => history.getByRole("listitem").filter({ has: ui.button(`Revision ${revision}`) });

  await ui.button("History").click();
  await expect(entry(1)).toContainText(/\d:\d\d.*Started Compile/);
  await expect(entry(2)).toContainText(/Dropped Fax.*Completed Compile took .*Added Publish.*Started Publish/);
  const chart = history.getByRole("figure");
  await expect(chart.getByRole("img", { name: "Chart of the leading bar over time" })).toBeVisible();

  await ui.button("Revision 1").click();
  await gateway.put("release", { markdown: bar("Files", 6, 8), plan: [doing("Compile"), todo("Publish")] });
  await expect(entry(3)).toContainText("Reopened Compile");
  await expect(chart).toContainText("Files · 6/8");
  await expect(entry(1).getByText("The first note")).toBeVisible();
});

test("a session that is driven from outside shows its history in place of a chat", async ({ gateway, page, ui }) => {
  await gateway.headway("card", "set", "--session", "backup", "--doing", "Copy", "--todo", "Verify");
  await ui.signIn(sessionPath("backup"));
  const activity = page.getByRole("group", { name: "Activity" });
  await expect(activity).toContainText("Started Copy");
  await expect(ui.messageBox).toHaveCount(0);

  await gateway.put("backup", { plan: [done("Copy"), doing("Verify")] });
  await expect(activity).toContainText("Started Verify");
  await gateway.put("backup", {});
  await expect(activity).toContainText(/Cleared.*Started Verify/);
});
