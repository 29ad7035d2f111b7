import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { asQuestion, workingClaude } from "../support/hooks.ts";
import { callOf, PageSocket } from "../support/page-socket.ts";
import { expect, test } from "../support/test.ts";
import { bar, sessionPath } from "../support/ui.ts";
import { doing, done, keyOf } from "../support/wire.ts";

test("an approval and a question are each answered in one click", async ({ gateway, page, ui }) => {
  const approval = await (await workingClaude(gateway)).waits("Bash", { command: "make deploy" });
  const question = await (await workingClaude(gateway)).waits("AskUserQuestion", asQuestion("Which?", "Red", "Blue"));
  await ui.signIn();
  await expect(ui.approval).toContainText(/\/projects\/billing.*make deploy/s);

  await ui.button("Allow").click();
  expect(await approval.decision()).toMatchObject({ behavior: "allow" });
  await expect(ui.approval).toBeHidden();
  await ui.button("Blue").click();

  expect(await question.decision()).toMatchObject({ updatedInput: { answers: { "Which?": "Blue" } } });
  await expect(page).toHaveURL(`${gateway.url}/`);
});

test("neither a key nor a double click answers the next session's request", async ({ gateway, page, ui }) => {
  const decisions = new Map<string, () => Promise<object | undefined>>();
  for (const command of ["make one", "make two"]) {
    decisions.set(command, (await (await workingClaude(gateway)).waits("Bash", { command })).decision);
  }
  await ui.signIn();
  await expect(ui.approval).toHaveCount(2);
  const [upper, lower] = await ui.approval.locator("pre").allTextContents();
  const allow = ui.button("Allow").first();
  await expect(allow).toBeEnabled();
  for (const key of "jyae ") await page.keyboard.press(key);

  // The second half comes just as the lower request has taken the upper one's place.
  await allow.evaluate(async (button: HTMLElement) => {
    const next = [...document.querySelectorAll<HTMLElement>(".request .primary")].at(-1)!;
    // A late frame could outlast the moment in which requests ignore input. A timer that is due first cannot.
    await new Promise((resolve) => {
      const observer = new MutationObserver(() => button.isConnected || setTimeout(resolve));
      observer.observe(document.body, { childList: true, subtree: true });
      button.click();
    });
    next.click();
  });
  await ui.button("Deny").click();

  expect(await decisions.get(upper!)!()).toMatchObject({ behavior: "allow" });
  expect(await decisions.get(lower!)!()).toMatchObject({ behavior: "deny" });
});

test("a failed session behind 150 newer ones is in the first response", async ({ gateway, page, ui }) => {
  await gateway.createSession("old", "Old and done");
  await gateway.createSession("backup", "Backup");
  await gateway.report("backup", "running");
  await gateway.report("backup", "failed", "The disk is full");
  await Promise.all(Array.from({ length: 150 }, (_, index) => gateway.createSession(`s${index}`, `Newer ${index}`)));
  await ui.signIn();
  await page.route(/\.wasm/, () => {});

  await page.reload({ waitUntil: "commit" });

  await expect(ui.overviewRow("Backup")).toContainText("The disk is full");
  await expect(ui.overviewRow("Old and done")).toHaveCount(0);
});

test.describe("with three finished sessions and one at work", () => {
  test.beforeEach(async ({ gateway }) => {
    for (const name of ["Gamma", "Beta", "Alpha"]) await gateway.createSession(name, name, { plan: [done("Ship")] });
    await gateway.createSession("busy", "Busy");
    await gateway.report("busy", "running");
  });

  test("they are archived singly or all at once, with Undo, until there is news", async ({ gateway, page, ui }) => {
    await ui.signIn();
    const rows = page.getByRole("main").getByRole("listitem");

    await rows.filter({ hasText: "Beta" }).hover();
    await ui.button("Archive", rows.filter({ hasText: "Beta" })).dblclick();
    await expect(ui.notice("1 session archived")).toBeVisible();
    await expect(rows).toHaveText([/Busy/, /Alpha/, /Gamma/]);

    await ui.button("Archive all").click();
    await expect(rows).toHaveText([/Busy/]);
    await expect(ui.notice("2 sessions archived")).toBeVisible();
    await ui.button("Undo").last().click();
    await expect(rows).toHaveText([/Busy/, /Alpha/, /Gamma/]);

    await gateway.rpc("sessions.patch", { key: keyOf("Beta"), label: "Beta two" });
    await ui.visit("/?state=archived");
    await expect(rows).toHaveText([/Beta two/]);
    await gateway.put("Beta", { markdown: "News" });
    await expect(rows).toHaveCount(0);
    await page.getByRole("link", { name: /^All/ }).click();
    await expect(rows).toHaveCount(4);
  });

  test("a second press on a slow line leaves the first one's notice", async ({ gateway, page, ui }) => {
    const socket = await PageSocket.intercept(page);
    await ui.signIn();
    const first = socket.holdRequests(callOf("sessions.archive"));
    await ui.button("Archive all").click();
    await first.reached();
    const second = socket.holdRequests(callOf("sessions.archive"));
    await ui.button("Archive all").click();
    await second.reached();

    first.release();
    await expect(ui.notice("3 sessions archived")).toBeVisible();
    second.release();
    await socket.answered("sessions.archive", 2);
    // The page has read the second answer once it shows a later event.
    await gateway.put("busy", { markdown: "Still at it" });
    await expect(ui.overviewRow("Busy")).toContainText("Still at it");

    await expect(ui.notice("3 sessions archived")).toBeVisible();
  });

  test("one at work is not archived, and a reader archives nothing", async ({ gateway, ui }) => {
    const sessions = ["busy", "Alpha", "missing"].map((name) => ({ key: keyOf(name) }));
    expect(await gateway.rpc("sessions.archive", { sessions, archived: true })).toEqual({ count: 1 });
    expect(await gateway.session("alpha")).toMatchObject({ isArchived: true });
    expect(await gateway.rpc("sessions.list", { attention: true })).toMatchObject({ sessions: [{ label: "Busy" }] });

    await ui.signIn("/", await gateway.createToken("read"));
    await expect(ui.overviewRow("Beta")).toBeVisible();
    await expect(ui.page.getByRole("button", { name: /^Archive/ })).toHaveCount(0);
  });

  test("a row keeps the focus when it moves, within its group or to another", async ({ gateway, ui }) => {
    await ui.signIn();
    const rows = ui.page.getByRole("main").getByRole("listitem");
    await ui.overviewRow("Gamma").focus();

    await gateway.put("Gamma", { plan: [done("Ship again")] });
    await expect(rows).toHaveText([/Busy/, /Gamma/, /Alpha/, /Beta/]);
    await expect(ui.overviewRow("Gamma")).toBeFocused();

    await gateway.report("Gamma", "waiting", "Publish it?");
    await expect(rows).toHaveText([/Gamma/, /Busy/, /Alpha/, /Beta/]);
    await expect(ui.overviewRow("Gamma")).toBeFocused();
  });

  test("j, k, e, /, ? and Enter", async ({ gateway, page, ui }) => {
    await ui.signIn();
    const [search, keys] = [page.getByRole("searchbox"), page.getByRole("dialog", { name: "Keys" })];

    for (const key of "jjjk") await page.keyboard.press(key);
    await expect(ui.overviewRow("Alpha")).toBeFocused();
    await page.keyboard.press("e");
    await expect(ui.overviewRow("Alpha")).toBeHidden();
    await expect(ui.overviewRow("Beta")).toBeFocused();

    await page.keyboard.press("?");
    await expect(keys).toContainText("Next row");
    await page.keyboard.press("Escape");
    await expect(keys).toBeHidden();
    await expect(ui.overviewRow("Beta")).toBeFocused();

    await page.keyboard.type("/jke?");
    await expect(search).toHaveValue("jke?");
    await search.fill("gamma");
    await expect(page.getByRole("main").getByRole("listitem")).toHaveText([/Gamma/]);
    await page.keyboard.press("Enter");
    await expect(ui.overviewRow("Gamma")).toBeFocused();
    await page.keyboard.press("Enter");
    await expect(page).toHaveURL(gateway.url + sessionPath("gamma").replaceAll("%3A", ":"));
  });
});

test("search finds what can be read, by words in any order, and no markup", async ({ gateway }) => {
  await gateway.createSession("a", "Migrate the orders database", { markdown: `${bar("Shards", 1, 8)}\n\n**So**on` });
  await gateway.createSession("b", "Backup", { plan: [doing("Copy the orders")] });
  await gateway.report("b", "waiting", "Needs a passphrase");

  for (const [search, labels] of Object.entries({
    "ORDERS  migrate": ["Migrate the orders database"],
    "shards soon": ["Migrate the orders database"],
    "passphrase copy": ["Backup"],
    "migrate passphrase": [],
    "agent:main:b": ["Backup"],
    main: [],
    "aria-label": [],
    "**": [],
    "%": [],
  })) {
    const { sessions } = await gateway.rpc<{ sessions: { label: string }[] }>("sessions.list", { search });
    expect.soft(sessions, search).toMatchObject(labels.map((label) => ({ label })));
  }
});

test("the state and the project are in the address", async ({ gateway, page, ui }) => {
  await workingClaude(gateway, "Fix the invoices");
  await gateway.rpc("runs.sync", {
    sessionKey: keyOf("site"),
    sentAt: Date.now(),
    identity: { project: "a&b" },
    job: { id: "1", state: "running", startedAt: Date.now() },
  });
  await gateway.createSession("notes", "Notes");
  await ui.signIn();
  const rows = page.getByRole("main").getByRole("listitem");

  await page.getByRole("navigation", { name: "State" }).getByRole("link", { name: "Working" }).click();
  await expect(rows).toHaveCount(2);
  await page.getByRole("combobox", { name: "Project" }).selectOption("a&b");
  await expect(page).toHaveURL(`${gateway.url}/?project=a%26b&state=working`);
  await page.reload();

  await expect(rows).toHaveText([/site/]);
  await expect(page.getByRole("combobox", { name: "Project" })).toHaveValue("a&b");
});

test("Back restores the search, the scroll position and the focus", async ({ gateway, page, ui }) => {
  await gateway.createSession("other", "Website");
  for (let index = 10; index < 70; index++) await gateway.createSession(`s${index}`, `Migrate the orders ${index}`);
  await ui.signIn();
  const [search, row] = [page.getByRole("searchbox"), ui.overviewRow("orders 20")];
  const scroll = () => page.getByRole("main").evaluate((main) => main.scrollTop + scrollY);
  await search.fill("orders migrate");
  await expect(ui.overviewRow("Website")).toBeHidden();
  await expect(page).toHaveURL(`${gateway.url}/?q=orders%20migrate`);
  await row.scrollIntoViewIfNeeded();
  const before = await scroll();
  expect(before).toBeGreaterThan(0);

  await row.click();
  await expect(ui.details).toBeVisible();
  await page.goBack();

  await expect(search).toHaveValue("orders migrate");
  await expect(row).toBeFocused();
  await expect.poll(scroll).toBe(before);
  await expect(ui.overviewRow("Website")).toBeHidden();
});

test("a phone shows seven working rows, however long their words", async ({ gateway, page, ui }) => {
  const identity = {
    client: "claude",
    clientName: "Claude Code",
    title: "A long title ".repeat(6),
    project: "p".repeat(40),
    branch: "b".repeat(60),
  };
  for (let index = 0; index < 7; index++) {
    const job = { id: "1", state: "running", startedAt: Date.now(), activity: "Bash: make" };
    await gateway.rpc("runs.sync", { sessionKey: keyOf(`claude:${index}`), sentAt: Date.now(), identity, job });
    await gateway.put(`claude:${index}`, { plan: [done("Build"), doing("Test every client ".repeat(5))] });
  }
  await page.setViewportSize({ width: 390, height: 844 });

  await ui.signIn();

  await expect(ui.overviewRow("A long title").nth(6)).toBeInViewport({ ratio: 0.99 });
});

test("the empty overview names the clients that are installed", async ({ gateway, page, ui }) => {
  await writeFile(join(gateway.folder, "codex"), "", { mode: 0o755 });
  await gateway.stop();
  await gateway.start("0", ["env", `PATH=${gateway.folder}`]);

  await ui.signIn();

  await expect(page.getByRole("main")).toContainText(/Installed on this machine: Codex\..*headway connect/s);
});
