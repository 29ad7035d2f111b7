import type { Page } from "@playwright/test";
import { test } from "../support/automation.ts";
import { asQuestion, workingClaude } from "../support/hooks.ts";
import { callOf, PageSocket } from "../support/page-socket.ts";
import { Repository } from "../support/repository.ts";
import { expect } from "../support/test.ts";
import { dashboardPath, sessionPath } from "../support/ui.ts";
import { doing, done, keyOf } from "../support/wire.ts";

/** Returns what lists the controls that have left the page since. One that is drawn anew loses focus and a press. */
async function watchControls(page: Page) {
  const controls = await page.evaluateHandle(() => [
    ...document.querySelectorAll("a, button, input, select, textarea, summary, [tabindex]"),
  ]);
  return () => controls.evaluate((all) => all.filter((it) => !it.isConnected).map((it) => it.outerHTML.slice(0, 120)));
}

test("no control is drawn anew when a page connects, or connects again", async ({
  flows,
  gateway,
  jobs,
  page,
  pipelines,
  ui,
}) => {
  test.slow();
  await gateway.createSession("release", "Release", { plan: [doing("Build")] });
  await gateway.put("release", { markdown: "See [the log](/flows).", plan: [done("Build")] });
  await gateway.report("backup", "running");
  await gateway.report("backup", "failed", "The disk is full");
  const content = { kind: "plugin", pluginKind: "session:progress" };
  await gateway.rpc("board.widget.put", { sessionKey: keyOf("release"), name: "card", content });
  await gateway.createToken("read");
  const asking = await workingClaude(gateway);
  await asking.waits("AskUserQuestion", asQuestion("Which?", "Red", "Blue"));
  const repository = await Repository.create(gateway, { "tax.py": "rate = 5\n" });
  const finished = await repository.startJob();
  await repository.write({ "tax.py": "rate = 7\n" });
  await finished.uses("Bash", { command: "make test" });
  await finished.replies("Raised [the rate](/flows).");
  const flow = await flows.create("Import");
  await flows.runTask(flow, "Copy", { childSessionKey: keyOf("release") });
  const gate = await pipelines.run([{ id: "draft", run: "echo Ready", approval: "Send it?" }]);
  const job = await jobs.add("Nightly", "--every", "1d", "--command", "echo Sorry; exit 3");
  await jobs.run(job);
  const socket = await PageSocket.intercept(page);
  await ui.signIn();

  for (const path of [
    "/",
    ...["release", asking.session, finished.session].map((name) => sessionPath(name)),
    dashboardPath("release"),
    "/embed/release",
    "/flows",
    `/flows/${flow.flowId}`,
    `/flows/${gate.flowId}`,
    "/schedules",
    `/schedules/${job.id}`,
    "/settings",
  ]) {
    const handshake = socket.holdRequests(callOf("connect"));
    await ui.visit(path);
    await handshake.reached();
    let gone = await watchControls(page);
    await socket.hasReadAfter(() => handshake.release());
    expect.soft(await gone(), `${path} connects`).toEqual([]);

    gone = await watchControls(page);
    await socket.cut();
    await expect(ui.reconnecting).toBeVisible();
    await socket.hasReadAfter(() => socket.mend());
    expect.soft(await gone(), `${path} connects again`).toEqual([]);
  }
});
