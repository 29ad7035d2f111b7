import { readdirSync } from "node:fs";
import { copyFile, mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { readFiles, writeFiles } from "../support/files.ts";
import { Flows } from "../support/flows.ts";
import { Gateway } from "../support/gateway.ts";
import { Release } from "../support/releases/release.ts";
import { expect, test } from "../support/test.ts";

/** A file to import: Headway's own database has OpenClaw's tables. Returns the flows in it. */
async function writeSource(file: string) {
  const source = await Gateway.create();
  try {
    await source.start();
    const flows = new Flows(source);
    await flows.runTask(await flows.create("Brought along", { stateJson: { page: 3 } }), "Read on");
    const entries = await flows.list();
    await source.stop();
    await copyFile(join(source.stateDir, "headway.db"), file);
    return entries;
  } finally {
    await source.dispose();
  }
}

test("a sound set-up passes, and a stopped gateway is only a warning", async ({ gateway }) => {
  expect(await gateway.headway("doctor")).toMatch(
    /^ok +config.*\nok +database.*\nok +store.*\nok +tasks.*\nok +gateway.*\n/,
  );

  await gateway.stop();

  expect(await gateway.headway("doctor")).toMatch(/^warn +gateway.*\n +Start it with `headway serve`/m);
});

test("a gateway that refuses the token is not said to be stopped", async ({ gateway }) => {
  const printed = await gateway.cli(["doctor"], { env: { HEADWAY_TOKEN: "wrong" } }).succeeded();

  expect(printed).toMatch(/^warn +gateway: it is running, but the token is wrong/m);
});

test("the store's size and sessions are counted", async ({ flows, gateway }) => {
  const measure = async () =>
    /^ok +store.* ([\d.]+) MB, with (\d+) sessions?$/m
      .exec(await gateway.headway("doctor"))!
      .slice(1)
      .map(Number);
  await flows.create("Small");
  const [megabytes, sessions] = await measure();

  await gateway.createSession("one", "One");
  await gateway.createSession("two", "Two");
  await flows.create("Large", { stateJson: "x".repeat(900_000) });

  const [megabytesAfter, sessionsAfter] = await measure();
  expect(megabytesAfter).toBeGreaterThan(megabytes! + 0.7);
  expect(sessionsAfter).toBe(sessions! + 2);
});

test("a bad config key is named, and the other checks still run", async ({ gateway }) => {
  await writeFile(join(gateway.stateDir, "headway.toml"), "[cards]\nkeepRevision = 5\n");

  const { code, stdout } = await gateway.cli(["doctor"]).exited;

  expect(code).toBe(1);
  expect(stdout).toMatch(/^error +config.*keepRevision.*^ok +database/ms);
});

test("a model that does not answer and a missing workspace each come with a fix", async ({ gateway }) => {
  await gateway.stop();
  const provider = `[providers.local]\napi = "openai"\nbaseUrl = "${gateway.url}/v1"\n`;
  const agent = `[agents.main]\nmodel = "local/large"\nworkspace = "${gateway.folder}/missing"\n`;
  await writeFile(join(gateway.stateDir, "headway.toml"), provider + agent);

  const { code, stdout } = await gateway.cli(["doctor"]).exited;

  expect(code).toBe(1);
  expect(stdout).toMatch(/^error +model local\/large.*\n.*providers\.local/m);
  expect(stdout).toMatch(/^error +workspace of main.*\n.*agents\.main\.workspace/m);
});

test("a damaged database is an error", async ({ gateway }) => {
  await gateway.stop();
  await writeFile(join(gateway.stateDir, "headway.db"), "No database. ".repeat(400));

  const { code, stdout } = await gateway.cli(["doctor"]).exited;

  expect(code).toBe(1);
  expect(stdout).toMatch(/^error +database.*\n.*backup/m);
});

test("an import is counted, made once, and served by the running gateway", async ({ flows, gateway }) => {
  const entries = await writeSource(join(gateway.folder, "old state.sqlite"));
  const doctor = (...args: string[]) => gateway.headway("doctor", "--import", "old state.sqlite", ...args);

  expect(await doctor("--dry-run")).toContain("would import 1 flow");
  expect(await flows.list()).toEqual([]);

  await doctor();
  expect(await flows.list()).toEqual(entries);

  const { checks } = JSON.parse(await doctor("--json")) as { checks: { imported?: object }[] };
  expect(checks.flatMap(({ imported }) => imported ?? [])).toEqual([{ flows: 0, tasks: 0, skipped: 2, warnings: [] }]);
});

test("a store in the state directory is taken over, and an unreadable one stays", async ({ flows, gateway }) => {
  const inState = (path: string) => join(gateway.stateDir, path);
  await Promise.all([mkdir(inState("flows")), mkdir(inState("tasks"))]);
  const entries = await writeSource(inState("flows/registry.sqlite"));
  await writeFile(inState("tasks/runs.sqlite"), "No database. ".repeat(400));

  const { code, stdout } = await gateway.cli(["doctor"]).exited;

  expect(code).toBe(1);
  expect(stdout).toMatch(/^error +import .*runs\.sqlite/m);
  expect(await flows.list()).toEqual(entries);
  expect(await readdir(inState("flows"))).toEqual(["registry.sqlite.migrated"]);
  expect(await readdir(inState("tasks"))).toEqual(["runs.sqlite"]);
});

test.describe("coding agents", () => {
  /** Each client's folder, and the event with which it tells of a prompt. */
  const CLIENTS = {
    claude: [".claude", "UserPromptSubmit"],
    codex: [".codex", "UserPromptSubmit"],
    opencode: [".config/opencode", "chat.message"],
    gemini: [".gemini", "BeforeAgent"],
    copilot: [".copilot", "UserPromptSubmit"],
    cursor: [".cursor", "beforeSubmitPrompt"],
  } as const;

  /** A client's line and its fix, on a machine that has no client on its PATH. */
  async function examine(gateway: Gateway, client: string) {
    const report = await gateway.cli(["doctor"], { env: { PATH: gateway.folder } }).succeeded();
    return new RegExp(`^\\w+ +client ${client}: .*(\\n +.*)?`, "m").exec(report)?.[0];
  }

  for (const [client, [folder, event]] of Object.entries(CLIENTS)) {
    test(`${client} is followed from its installation to its first prompt`, async ({ gateway }) => {
      expect(await examine(gateway, client)).toMatch(/^ok .*not installed$/);

      await mkdir(join(gateway.folder, folder), { recursive: true });
      expect(await examine(gateway, client)).toMatch(new RegExp(`^warn .*not connected\\n.*connect ${client}`));

      await gateway.headway("connect", client);
      expect(await examine(gateway, client)).toMatch(/^warn .* connected, up to date, never heard from\n.*Restart/);

      const input = JSON.stringify({ hook_event_name: event, session_id: "first", prompt: "Go" });
      await gateway.cli(["hook", client], { input }).succeeded();
      expect(await examine(gateway, client)).toMatch(/^ok .* connected, up to date, heard from .+ ago$/);

      await gateway.headway("connect", client, "--no-text", "--self-check");
      expect(await examine(gateway, client)).toMatch(/^ok .* connected without text, up to date/);

      await gateway.headway("connect", client, "--remove");
      expect(await examine(gateway, client)).toMatch(/^warn .*not connected/);
    });
  }

  const [{ connectFolder }] = Release.all() as [Release];
  for (const client of readdirSync(connectFolder)) {
    test(`the first release's entries for ${client} are not up to date, and stay`, async ({ gateway }) => {
      const released = await readFiles(join(connectFolder, client));
      await writeFiles(gateway.folder, released);

      expect(await examine(gateway, client)).toMatch(/^warn .* connected, not up to date.*\n.*--no-text/);

      expect(await readFiles(gateway.folder)).toMatchObject(released);
    });
  }

  test("a file that does not parse is named, and not quoted", async ({ gateway }) => {
    await writeFiles(gateway.folder, { ".codex/config.toml": 'key = "the-secret-token" oops' });

    const check = await examine(gateway, "codex");

    expect(check).toMatch(/^warn .*config\.toml/);
    expect(check).not.toContain("the-secret-token");
  });
});
