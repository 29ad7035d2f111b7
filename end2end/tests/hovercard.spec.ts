import { expect, test } from "../support/test.ts";
import { bar, sessionPath } from "../support/ui.ts";
import { doing, done, todo } from "../support/wire.ts";

test("a sidebar row gives a live, read-only glance on hover and on focus", async ({ gateway, page, ui }) => {
  await gateway.createSession("empty", "Empty");
  await gateway.createSession("website", "Website", { plan: [done("Draft"), todo("Review")] });
  await gateway.createSession("release", "Release", {
    markdown: `${bar("Files", 3, 8)}\n\nThe linker is slow.`,
    plan: [done("Compile"), doing("Link"), todo("Publish")],
  });
  await ui.signIn(sessionPath("empty"));

  await ui.sidebarRow("Release").hover();
  await expect(ui.hovercard).toHaveText(/^Link 1\/3\s*Agent Notepad\s*Files · 3\/8\s*The linker is slow.*(now|ago)$/s);
  await expect(ui.hovercard.getByRole("progressbar")).toHaveAttribute("value", "3");
  await expect(ui.hovercard.getByRole("button")).toHaveCount(0);

  await ui.hovercard.hover();
  await gateway.put("release", { markdown: "Only a note" });
  await expect(ui.hovercard).toHaveText(/^Agent Notepad\s*Only a note/);
  await ui.transcript.hover();
  await expect(ui.hovercard).toBeHidden();

  await ui.sidebarRow("Website").focus();
  await expect(ui.sidebarRow("Website")).toHaveAccessibleDescription(/^Review 1\/2/);
  await expect(ui.hovercard).not.toContainText("Agent Notepad");
  await page.keyboard.press("Escape");
  await expect(ui.hovercard).toBeHidden();

  await ui.sidebarRow("Empty").focus();
  await expect(ui.hovercard).toHaveText("Idle No progress card");
});
