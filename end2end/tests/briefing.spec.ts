import { once } from "node:events";
import { readdir, readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname } from "node:path";
import { test } from "../support/automation.ts";
import type { Gateway } from "../support/gateway.ts";
import { toSlack } from "../support/jobs.ts";
import { headwayBinary, inRepository } from "../support/paths.ts";
import { printed } from "../support/pipelines.ts";
import { DATABASES, expect } from "../support/test.ts";

const BRIEFING = inRepository("examples/briefing/briefing.lobster");

const withArgs = (args: object) => [BRIEFING, "--args-json", JSON.stringify(args)];
const run = (gateway: Gateway, args: object) => printed(gateway.cli(["pipeline", "run", ...withArgs(args)]));

test.beforeEach(({ pipelines }) =>
  writeFile(pipelines.path(".profile"), `PATH='${dirname(process.execPath)}:${dirname(headwayBinary)}':$PATH\n`),
);

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });

    test("it runs from a schedule, survives a kill at its gate, is approved in the browser and delivers once", async ({
      gateway,
      jobs,
      page,
      pipelines,
      slack,
      ui,
    }) => {
      const job = await jobs.add(
        "Briefing",
        "--at",
        "1s",
        "--pipeline",
        ...withArgs({ "alert-channel": "slack" }),
        ...toSlack("C042"),
      );
      await expect
        .poll(() => jobs.runs(job), { timeout: 30_000 })
        .toMatchObject([{ status: "ok", completionStatus: "unknown" }]);
      await gateway.stop("SIGKILL");
      await gateway.start("0");
      expect(await gateway.state("pipeline:market-briefing")).toBe("needs_you");
      expect(slack.calls("C042")).toEqual([]);

      await ui.signIn("/flows");
      await page.getByRole("link", { name: "market-briefing" }).click();
      await expect(page.getByRole("group", { name: "Approval" })).toContainText(/Deliver this briefing\?.*made up/s);
      await ui.button("Approve").click();

      await expect
        .poll(() => jobs.runs(job))
        .toMatchObject([{ completionStatus: "succeeded", deliveryStatus: "delivered" }]);
      const files = await readdir(pipelines.path("briefings"));
      expect(files).toHaveLength(1);
      expect(slack.texts("C042")).toEqual([(await readFile(pipelines.path(`briefings/${files[0]}`), "utf8")).trim()]);
      const { tasks } = await pipelines.flow((await jobs.runs(job))[0]!);
      expect(tasks.map(({ task }) => task).sort()).toEqual(["collect", "deliver", "draft", "fresh", "preflight"]);
    });

    test("a failed preflight runs nothing further and sends one alert", async ({ flows, jobs, slack }) => {
      const flags = [
        "--pipeline",
        ...withArgs({ browser: "./no-browser" }),
        ...toSlack("C042"),
        "--failure-alert-after",
        "1",
      ];
      const job = await jobs.add("Briefing", "--at", "1s", ...flags);
      await expect.poll(() => jobs.runs(job)).toMatchObject([{ status: "error" }]);
      await jobs.run(job);

      const stopped = { status: "failed", tasks: [{ task: "preflight" }] };
      expect(await flows.list()).toMatchObject([stopped, stopped]);
      // A chat's messages keep their order, so a second alert would come before this one.
      await jobs.run(await jobs.add("Marker", "--every", "1d", "--command", "echo End", ...toSlack("C042")));
      expect(slack.texts("C042")).toEqual([expect.stringContaining("browser: ./no-browser does not start"), "End"]);
    });
  });
}

test("a repeat of the delivery changes nothing", async ({ gateway, pipelines }) => {
  const deliver = (input: string) =>
    gateway
      .spawn("sh", [inRepository("examples/briefing/deliver.sh"), "out"], {
        input,
        env: { HEADWAY_STEP_KEY: "flow:deliver" },
      })
      .succeeded();

  expect([await deliver("First"), await deliver("Second")]).toEqual(["First", "First"]);
  expect(await readdir(pipelines.path("out"))).toHaveLength(1);
});

test("a model adds a summary that cites the quotes", async ({ gateway, model }) => {
  const gate = run(gateway, { model: "scripted/small" });

  const request = await model.next();
  const { content } = JSON.parse(request.lastMessage) as { content: string };
  const [quote] = JSON.parse(content.split("Input:\n")[1]!) as object[];
  request.says(JSON.stringify([{ ...quote, text: "Shares rose." }]));

  expect((await gate).requiresApproval?.preview).toMatch(/Shares rose\.\n\n- Example 100/);
});

test("a feed's key, quota and reach are checked first, and its quotes afterwards", async ({ gateway, pipelines }) => {
  let status = 429;
  const server = createServer(({ headers }, response) =>
    response
      .writeHead(headers.authorization === "Bearer right" ? status : 401)
      .end('[{"title": "Old", "asOf": "2020-01-01"}]'),
  ).unref();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const feed = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const faultWith = async (key: string) => {
    await writeFile(pipelines.path("key"), key);
    return (await run(gateway, { feed, "key-file": "key" })).error?.message;
  };

  expect(await faultWith("")).toMatch(/preflight.*credentials/);
  expect(await faultWith("wrong")).toMatch(/preflight.*access/);
  expect(await faultWith("right")).toMatch(/preflight.*quota/);
  status = 200;
  expect(await faultWith("right")).toMatch(/fresh.*Old.*stale/);
  server.removeAllListeners("request").on("request", ({ socket }) => socket.destroy());
  expect(await faultWith("right")).toMatch(/preflight.*network/);
  server.close();
});
