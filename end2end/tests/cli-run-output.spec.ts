import type { Gateway } from "../support/gateway.ts";
import { Scripts, type ScriptRow } from "../support/scripts.ts";
import { expect, test } from "../support/test.ts";
import { sessionPath } from "../support/ui.ts";
import { keyOf } from "../support/wire.ts";

const KEPT_BYTES = 16 * 1024;
const FAILURE = String.raw`printf '\033[32mloaded\033[0m <b>rows</b>\n'; cat "$RECORDINGS/fail-tqdm.tty" >&2; exit 1`;
const CAUSE = "ValueError: row 4 has no price";

function callAs(gateway: Gateway, token: string, method: string, params: object) {
  return fetch(`${gateway.url}/rpc/${method}`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify(params),
  });
}

test("the activity is the last line of either stream, as a terminal would show it", async ({ gateway }) => {
  const scripts = new Scripts(gateway);
  const activity = async () => (await scripts.row())?.activity;
  scripts.start(String.raw`
    printf 'first\n\033[1mCopying\033[0m files\n\n'; wait_for more
    printf 'old state\rnew state' >&2; exec sleep 60`);

  await expect.poll(activity).toBe("Copying files");
  await scripts.release("more");
  await expect.poll(activity).toBe("new state");
});

test("a failure's reason has the line that names the cause, though it is not the last", async ({ gateway }) => {
  const scripts = new Scripts(gateway);
  await scripts.start('cat "$RECORDINGS/fail-cargo-build.tty" >&2; exit 101').exited;

  expect(await scripts.row()).toMatchObject({
    progressState: "failed",
    run: { reason: "Exit code 101: error[E0308]: mismatched types" },
  });
});

test("the last 16 KiB of each stream are kept, without escape codes", async ({ gateway }) => {
  const scripts = new Scripts(gateway);
  await scripts.start(String.raw`
    printf '\033[32mout %s\033[0m\n' $(seq 20000)
    printf '\033]0;title\007é %s\n' $(seq 20000) >&2; exit 1`).exited;

  const { stdout, stderr } = await scripts.output();
  const whole = (word: string) => Array.from({ length: 20_000 }, (_, index) => `${word} ${index + 1}`).join("\n");
  for (const [kept, word] of [
    [stdout, "out"],
    [stderr, "é"],
  ] as const) {
    expect(kept).toBe(whole(word).slice(-kept.length));
    expect(Buffer.byteLength(kept)).toBeLessThanOrEqual(KEPT_BYTES);
    expect(Buffer.byteLength(kept)).toBeGreaterThan(KEPT_BYTES - 20);
  }
});

test("a silent run shows nothing of the failure before it", async ({ gateway }) => {
  const scripts = new Scripts(gateway);
  await scripts.start(FAILURE).exited;

  await scripts.start("true").succeeded();
  expect(JSON.stringify([await scripts.row(), await scripts.output()])).not.toMatch(/ValueError|loaded/);
});

test("the row says the cause, and the page has both streams", async ({ gateway, ui, page }) => {
  await new Scripts(gateway).start(FAILURE, "--label", "Import").exited;

  await ui.signIn();
  await expect(page.getByRole("main")).toContainText(CAUSE);
  await ui.overviewRow("Import").click();
  await expect(page.locator("pre.output")).toContainText([CAUSE, "loaded <b>rows</b>"]);
});

test("an open page follows the output", async ({ gateway, ui, page }) => {
  const scripts = new Scripts(gateway);
  await scripts.start("echo one; wait_for more; echo two").printed(/one/);
  await ui.signIn(sessionPath("job"));
  await expect(page.locator("pre.output")).toHaveText("one");

  await scripts.release("more");
  await expect(page.locator("pre.output")).toHaveText("one two");
});

test("a view token gets the state, and neither command, activity, cause nor output", async ({ gateway, ui, page }) => {
  await gateway.cli(["run", "--", "sh", "-c", "echo error: hunter2-cause >&2; echo hunter2-line; exit 3"]).exited;
  const [{ key, title, activity, run }] = (await gateway.sessions()) as [ScriptRow];
  for (const text of [title, activity, run?.reason]) expect(text).toContain("hunter2");
  const token = await gateway.createToken("view");
  const list = async (params = {}) => (await callAs(gateway, token, "sessions.list", params)).text();

  expect(await list()).toContain("Exit code 3");
  expect(await list()).not.toContain("hunter2");
  expect(await list({ search: "hunter2" })).not.toContain(key);
  expect((await callAs(gateway, token, "sessions.output", { key })).status).toBe(403);

  await ui.signIn("/", token);
  for (const path of ["/", `/chat/${encodeURIComponent(key)}`]) {
    await ui.visit(path);
    await expect(page.getByRole("main")).toContainText("Failed");
    expect(await page.content()).not.toContain("hunter2");
  }
});

test("a read token gets the output", async ({ gateway }) => {
  await new Scripts(gateway).start("echo result").succeeded();

  const response = await callAs(gateway, await gateway.createToken("read"), "sessions.output", { key: keyOf("job") });
  expect(await response.json()).toMatchObject({ payload: { stdout: "result" } });
});

test("--no-text sends the state and the bar, and no word of the command or its output", async ({ gateway }) => {
  const script = "echo 'hunter2:  50%|#####     | 5/10 [00:01<00:01]'; echo error: hunter2 >&2; exit 3";
  const { stderr } = await gateway.cli(["run", "--no-text", "--", "sh", "-c", script]).exited;
  expect(stderr).toBe("error: hunter2\n");

  const [row] = (await gateway.sessions()) as [ScriptRow];
  expect(row).toMatchObject({ progressState: "failed", run: { reason: "Exit code 3" }, card: { bar: { value: 5 } } });
  const output = await gateway.rpc("sessions.output", { key: row.key });
  const card = await gateway.rpc("progressCard.get", { sessionKey: row.key });
  expect(JSON.stringify([row, output, card])).not.toContain("hunter2");
});
