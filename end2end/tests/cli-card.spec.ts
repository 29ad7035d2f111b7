import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, expectOneLineError, test } from "../support/test.ts";
import { doing, done, keyOf, todo } from "../support/wire.ts";

const SET = ["card", "set", "--session", "build"];

test.describe("card set", () => {
  test("creates the session, keeps the steps in the order given and prints the receipt", async ({ gateway }) => {
    const steps = ["--done", "Fetch", "--todo", "Lint", "--doing", "Compile", "--done", "Plan"];

    const receipt = await gateway.headway(...SET, "--label", "Nightly build", ...steps);

    expect(receipt).toBe("Progress card updated (rev 1, 2/4 done)");
    expect((await gateway.card("build"))?.steps).toEqual([done("Fetch"), todo("Lint"), doing("Compile"), done("Plan")]);
    expect(await gateway.session("build")).toMatchObject({ label: "Nightly build", progressState: "working" });
  });

  test("takes a JSON plan with a note", async ({ gateway }) => {
    await gateway.headway(...SET, "--plan", JSON.stringify([doing("Compile")]), "--markdown", "No blocker.");

    expect(await gateway.card("build")).toMatchObject({ markdown: "No blocker.", steps: [doing("Compile")] });
  });

  test("puts the bar before the note, and a full bar is done only with --final", async ({ gateway }) => {
    await gateway.headway(...SET, "--bar", "Tests=7/20", "--markdown", "Two failed.");
    expect((await gateway.card("build"))?.markdown).toMatch(
      /^<progress aria-label="Tests[^"]*" value="7" max="20"><\/progress>\s+Two failed\.$/,
    );
    expect(await gateway.state("build")).toBe("working");

    await gateway.headway(...SET, "--bar", "Tests=20/20");
    expect(await gateway.state("build")).toBe("idle");

    await gateway.headway(...SET, "--bar", "Tests=20/20", "--final");
    expect(await gateway.state("build")).toBe("done");
  });

  const FILES = {
    Markdown: "Halfway there.\n\n- [x] Fetch\n- [ ] Compile\n",
    JSON: JSON.stringify({ markdown: "Halfway there.", plan: [done("Fetch"), todo("Compile")] }, null, 2),
  };
  const FROM_FILE = {
    markdown: expect.stringMatching(/^Halfway there\.\s*$/),
    steps: [done("Fetch"), todo("Compile")],
  };

  for (const [format, text] of Object.entries(FILES)) {
    test(`reads ${format} from stdin`, async ({ gateway }) => {
      await gateway.cli([...SET, "--file", "-"], { input: text }).succeeded();

      expect(await gateway.card("build")).toMatchObject(FROM_FILE);
    });

    test(`reads a ${format} file with a byte order mark and CRLF line ends`, async ({ gateway }) => {
      const path = join(gateway.folder, "card.txt");
      await writeFile(path, `\ufeff${text.replaceAll("\n", "\r\n")}`);

      await gateway.headway(...SET, "--file", path);

      expect(await gateway.card("build")).toMatchObject(FROM_FILE);
    });
  }

  test("takes its session from HEADWAY_SESSION", async ({ gateway }) => {
    await gateway.cli(["card", "set", "--markdown", "Note"], { env: { HEADWAY_SESSION: "build" } }).succeeded();

    expect(await gateway.card("build")).toMatchObject({ markdown: "Note" });
  });

  test("refuses bad content in one line and leaves the card as it was", async ({ gateway }) => {
    await gateway.headway(...SET, "--markdown", "Kept");
    const refusals = [
      { args: ["--doing", "One", "--doing", "Two"], mentions: "at most one in_progress" },
      { args: ["--markdown", "x".repeat(8193)], mentions: "8192" },
      { args: ["--todo", "x".repeat(513)], mentions: "512" },
      { args: ["--file", "missing.md"], mentions: "missing.md" },
    ];

    for (const { args, mentions } of refusals)
      expectOneLineError(await gateway.cli([...SET, ...args]).exited, mentions);
    expect(await gateway.card("build")).toMatchObject({ revision: 1, markdown: "Kept" });
  });

  test("never clears by accident", async ({ gateway }) => {
    await gateway.headway(...SET, "--markdown", "Kept");

    for (const nothing of [[], ["--markdown", " "], ["--plan", "[]"], ["--file", "-"]]) {
      const { code, stderr } = await gateway.cli([...SET, ...nothing]).exited;
      expect(code, nothing.join(" ")).not.toBe(0);
      expect(stderr).toContain("card clear");
    }
    expect(await gateway.card("build")).toMatchObject({ revision: 1 });
  });

  test("treats a missing session name or a malformed bar as a usage error", async ({ gateway }) => {
    expect(await gateway.cli(["card", "set", "--markdown", "Note"]).exited).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--session"),
    });
    expect(await gateway.cli([...SET, "--bar", "Tests=most"]).exited).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--bar"),
    });
  });
});

test.describe("with several agents and no default", () => {
  test.use({ config: "[agents.research]\n[agents.main]\n" });

  test("a bare name belongs to main, unless --agent names another", async ({ gateway }) => {
    await gateway.headway(...SET, "--markdown", "Main's");
    await gateway.headway(...SET, "--agent", "research", "--markdown", "Research's");

    expect(await gateway.card("build")).toMatchObject({ markdown: "Main's" });
    expect(await gateway.rpc("progressCard.get", { sessionKey: "agent:research:build" })).toMatchObject({
      card: { markdown: "Research's" },
    });
  });
});

test.describe("with a card", () => {
  test.beforeEach(({ gateway }) =>
    gateway.createSession("build", "Nightly build", {
      markdown: "No blocker.",
      plan: [done("Fetch"), doing("Compile")],
    }),
  );

  test("card clear clears it", async ({ gateway }) => {
    expect(await gateway.headway("card", "clear", "--session", "build")).toBe("Progress card cleared");
    expect(await gateway.card("build")).toBeNull();
  });

  test("card show, card history and status print it for a person", async ({ gateway }) => {
    const shown = await gateway.headway("card", "show", "--session", "build");
    for (const words of ["Fetch", "Compile", "No blocker."]) expect(shown).toContain(words);

    expect(await gateway.headway("card", "history", "--session", "build")).toContain("1/2");

    const status = await gateway.headway("status");
    for (const words of ["Nightly build", "Paused", "1/2"]) expect(status).toContain(words);
  });

  test("--json prints the method's payload", async ({ gateway }) => {
    const json = async (...args: string[]): Promise<unknown> => JSON.parse(await gateway.headway(...args, "--json"));

    expect(await json("card", "show", "--session", "build")).toEqual({ card: await gateway.card("build") });
    expect(await json("card", "history", "--session", "build")).toEqual({ revisions: await gateway.history("build") });
    expect(await json("status")).toMatchObject({ sessions: [{ key: keyOf("build"), progressState: "paused" }] });
  });

  test("card watch prints a line for each change, also after a gateway restart", async ({ gateway }) => {
    const watch = gateway.cli(["card", "watch", "--session", "build", "--json"]);
    await watch.printed(/No blocker.*\n/);

    await gateway.put("build", { markdown: "Second" });
    await watch.printed(/Second.*\n/);
    await gateway.stop();
    await gateway.start();
    await gateway.put("build", {});
    await watch.printed(/"card":\s*null.*\n/);

    const lines = watch.stdout
      .trimEnd()
      .split("\n")
      .map((line): unknown => JSON.parse(line));
    expect(lines).toMatchObject([{ card: { revision: 1 } }, { card: { revision: 2 } }, { card: null }]);
  });
});
