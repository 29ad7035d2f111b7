import { existsSync } from "node:fs";
import { join } from "node:path";
import { Scripts } from "../support/scripts.ts";
import { expect, test } from "../support/test.ts";

const OWN_PATTERN = ["--progress", String.raw`(?<done>\d+) of (?<total>\d+)`];

for (const [recording, upTo, value, max] of [
  ["tqdm-plain.stderr", "5/10", 5, 10],
  ["git-clone.tty", "Resolving deltas:  50%", 4, 8],
  ["cargo-build.tty", "3/7", 3, 7],
  ["ninja.tty", "3/6", 3, 6],
  ["cmake-make.stdout", "66%", 66, 100],
  ["pytest-v.stdout", "50%", 50, 100],
  ["rsync-progress2.stdout", "67%", 67, 100],
  ["curl-hash.stderr", "50.0%", 50, 100],
] as const) {
  test(`${recording} gives a bar while the command runs`, async ({ gateway }) => {
    const scripts = new Scripts(gateway);
    const run = await scripts.replay(recording, upTo);

    await expect.poll(() => scripts.row()).toMatchObject({ progressState: "working", card: { bar: { value, max } } });
    await scripts.release("rest");
    await run.succeeded();
    expect(await gateway.state("job")).toBe("done");
  });
}

test("the terminal's progress sequence gives a bar, and one that is short of its end is still done", async ({
  gateway,
}) => {
  const scripts = new Scripts(gateway);

  expect(await scripts.start(String.raw`printf '\033]9;4;1;40\007'`).succeeded()).toBe("\x1b]9;4;1;40\x07");
  expect(await scripts.row()).toMatchObject({ progressState: "done", card: { bar: { value: 40, max: 100 } } });
});

test("a percentage in ordinary output is no progress", async ({ gateway }) => {
  await new Scripts(gateway).start('echo "coverage 87%"; cat "$RECORDINGS"/none-*.tty').succeeded();

  expect(await gateway.card("job")).toBeNull();
});

test("the bar is written at most twice a second, and ends at the last count", async ({ gateway }) => {
  const scripts = new Scripts(gateway);
  const run = scripts.start(
    'n=0; until [ -e enough ]; do echo "$((n += 1)) of 9999"; sleep 0.02; done; echo 9999 of 9999',
    ...OWN_PATTERN,
  );
  await expect.poll(async () => (await gateway.card("job"))?.revision).toBeGreaterThanOrEqual(5);
  await scripts.release("enough");
  await run.succeeded();

  const times = (await gateway.history("job")).map(({ updatedAt }) => updatedAt);
  const spansOfThree = times.slice(2).map((time, index) => times[index]! - time);
  expect(Math.min(...spansOfThree)).toBeGreaterThanOrEqual(1000);
  expect(await scripts.bar()).toMatchObject({ value: 9999, max: 9999 });
});

test("once the command writes a card, its output no longer does", async ({ gateway }) => {
  const scripts = new Scripts(gateway);
  const run = scripts.start(
    "echo 1 of 4; wait_for card; headway card set --markdown Mine; echo 2 of 4; wait_for end; echo 3 of 4",
    ...OWN_PATTERN,
  );
  await expect.poll(() => scripts.bar()).toMatchObject({ value: 1, max: 4 });

  await scripts.release("card");
  await expect.poll(async () => (await scripts.row())?.activity).toBe("2 of 4");
  await scripts.release("end");
  await run.succeeded();
  expect(await gateway.card("job")).toMatchObject({ markdown: "Mine", revision: 2 });
});

test("an earlier run's own card gives way to this run's bar", async ({ gateway }) => {
  const scripts = new Scripts(gateway);
  await scripts.start("headway card set --doing Upload").succeeded();

  await scripts.start("echo 1 of 4", ...OWN_PATTERN).succeeded();
  expect(await scripts.row()).toMatchObject({ progressState: "done", card: { bar: { value: 1, max: 4 } } });
  expect((await gateway.card("job"))?.steps ?? []).toEqual([]);
});

test("--progress may give a percentage", async ({ gateway }) => {
  const scripts = new Scripts(gateway);
  await scripts.start("echo at 12.5 >&2", "--progress", String.raw`at (?<percent>[\d.]+)`).succeeded();

  expect(await scripts.bar()).toMatchObject({ value: 12.5, max: 100 });
});

for (const pattern of ["(", String.raw`\d+`, String.raw`(?<done>\d+)`]) {
  test(`--progress ${pattern} is refused before the command runs`, async ({ gateway }) => {
    const { code, stderr } = await new Scripts(gateway).start("touch ran", "--progress", pattern).exited;

    expect(code).toBe(2);
    expect(stderr).toContain("--progress");
    expect(existsSync(join(gateway.folder, "ran"))).toBe(false);
    expect(await gateway.session("job")).toBeUndefined();
  });
}

test("the bar and the end reach a gateway that restarted in mid-run", async ({ gateway }) => {
  const scripts = new Scripts(gateway);
  const run = scripts.start("echo 1 of 4; wait_for down; echo 2 of 4; wait_for up", ...OWN_PATTERN);
  await expect.poll(() => scripts.bar()).toMatchObject({ value: 1 });

  await gateway.stop();
  await scripts.release("down");
  await run.printed(/2 of 4/);
  await gateway.start();
  await expect.poll(() => scripts.row()).toMatchObject({ progressState: "working", card: { bar: { value: 2 } } });

  await scripts.release("up");
  expect(await run.exited).toEqual({ code: 0, stdout: "1 of 4\n2 of 4\n", stderr: "" });
  expect(await gateway.state("job")).toBe("done");
});
