import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import type { Gateway } from "../support/gateway.ts";
import { headwayBinary, inRepository } from "../support/paths.ts";
import { expect, test } from "../support/test.ts";

/** Stands in for `headway`, and kills the example at the moment KILL_AT: one before and one after each call. */
const KILLING_HEADWAY = `#!/bin/sh
[ "$1" = call ] || exit 0
moment() { echo >> "$MOMENTS"; if [ $(wc -l < "$MOMENTS") -eq "$KILL_AT" ]; then kill -KILL $PPID; exit; fi; }
moment
"$REAL_HEADWAY" "$@" || exit
moment
`;
const KILLED = 128 + 9;
/** Keeps every run in one week, even if Monday begins between two. */
const NODE_OPTIONS = `--import=data:text/javascript,Date.now=()=>${Date.now()}`;

function runExample(gateway: Gateway, file: string, killAt = 0) {
  const PATH = join(gateway.folder, "bin") + delimiter + gateway.env.PATH;
  const env = {
    PATH,
    NODE_OPTIONS,
    REAL_HEADWAY: headwayBinary,
    KILL_AT: String(killAt),
    MOMENTS: `moments-${killAt}`,
  };
  return gateway.spawn(inRepository("examples/weekly-report.mjs"), ["my project", file], { env }).exited;
}

async function commit(gateway: Gateway, subject: string, daysAgo: number) {
  const env = { GIT_COMMITTER_DATE: new Date(Date.now() - daysAgo * 86_400_000).toISOString() };
  const settings = ["-C", "my project", "-c", "user.name=Zoë", "-c", "user.email=zoe@example.org"];
  await gateway.spawn("git", [...settings, "commit", "--allow-empty", "-m", subject], { env }).succeeded();
}

const read = (gateway: Gateway, file: string) => readFile(join(gateway.folder, file), "utf8");

test.beforeEach(async ({ gateway }) => {
  await mkdir(join(gateway.folder, "bin"));
  await writeFile(join(gateway.folder, "bin/headway"), KILLING_HEADWAY, { mode: 0o755 });
  await gateway.spawn("git", ["init", "my project"]).succeeded();
  await commit(gateway, "Too old", 9);
  await commit(gateway, 'Quote "$HOME"', 2);
});

test("the week's commits follow the earlier reports, and a second run adds nothing", async ({ flows, gateway }) => {
  await writeFile(join(gateway.folder, "reports.md"), "Last week\n");

  expect(await runExample(gateway, "reports.md")).toMatchObject({ code: 0, stderr: "" });
  const report = await read(gateway, "reports.md");
  expect(report).toMatch(/^Last week\n.*Commits: 1\. Authors: 1\.\n\n- Quote "\$HOME" \(Zoë\)\n\n$/s);

  expect(await runExample(gateway, "reports.md")).toMatchObject({ code: 0 });
  expect(await read(gateway, "reports.md")).toBe(report);
  expect(await flows.list()).toMatchObject([{ status: "succeeded" }]);
});

test("killed before or after any call, it continues and delivers once", async ({ flows, gateway }) => {
  test.slow();
  let kills = 0;
  while ((await runExample(gateway, `${kills}.md`, kills + 1)).code === KILLED) {
    expect(await runExample(gateway, `${kills}.md`)).toMatchObject({ code: 0 });
    expect((await read(gateway, `${kills}.md`)).match(/^- Quote/gm), `after kill ${kills + 1}`).toHaveLength(1);
    kills += 1;
  }

  expect(kills).toBe(20);
  const done = { status: "succeeded" };
  expect(await flows.list()).toMatchObject(Array(kills + 1).fill({ ...done, tasks: [done, done, done] }));
});

test("a step that fails blocks the flow, and the next run takes it from there", async ({ flows, gateway }) => {
  expect(await runExample(gateway, "out/reports.md")).toMatchObject({ code: 1 });
  expect(await flows.list()).toMatchObject([{ status: "blocked", currentStep: "deliver" }]);

  await mkdir(join(gateway.folder, "out"));
  expect(await runExample(gateway, "out/reports.md")).toMatchObject({ code: 0 });

  expect(await read(gateway, "out/reports.md")).toContain("- Quote");
  const [flow] = await flows.list();
  expect(flow?.tasks.map(({ status }) => status)).toEqual(["succeeded", "failed", "succeeded", "succeeded"]);
});

test("a flow that was cancelled while its controller was dead delivers nothing", async ({ flows, gateway }) => {
  await runExample(gateway, "reports.md", 16);
  const [flow] = await flows.list();
  expect(flow).toMatchObject({ currentStep: "deliver", tasks: [{ status: "running" }, {}, {}] });
  await flows.cancel(flow!);

  expect(await runExample(gateway, "reports.md")).toMatchObject({ code: 1 });

  expect(existsSync(join(gateway.folder, "reports.md"))).toBe(false);
  expect((await flows.get(flow!)).status).toBe("cancelled");
});
