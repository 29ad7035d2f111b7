import { startInAnHour } from "../support/fake-clock.ts";
import type { Gateway } from "../support/gateway.ts";
import { DATABASES, expect, expectOneLineError, test } from "../support/test.ts";
import { keyOf } from "../support/wire.ts";

const keys = async (gateway: Gateway) => (await gateway.sessions()).map(({ key }) => key).sort();

/** Leaves `main`, `old` and `pinned` an hour old, and `fresh` and `revived` just changed. */
async function age(gateway: Gateway) {
  for (const name of ["main", "old", "pinned", "revived"])
    await gateway.createSession(name, name, { markdown: "Early" });
  const content = { kind: "plugin", pluginKind: "session:progress" };
  await gateway.rpc("board.widget.put", { sessionKey: "pinned", name: "own", title: "Own", content });
  await gateway.stop();
  await startInAnHour(gateway);
  await gateway.createSession("fresh", "Fresh");
  await gateway.put("revived", { markdown: "Late" });
}

const KEPT = ["fresh", "main", "pinned", "revived"].map(keyOf);

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database });

    test("prune deletes what its dry run lists: old sessions, but not main or a dashboard", async ({ gateway }) => {
      const prune = (...args: string[]) => gateway.headway("sessions", "prune", "--older-than", ...args);
      await age(gateway);

      expect(await prune("2h")).toBe("Deleted 0 sessions.");
      expect(await prune("30m", "--dry-run")).toBe(`${keyOf("old")}\nWould delete 1 session.`);
      expect(await keys(gateway)).toContain(keyOf("old"));

      expect(await prune("30m")).toBe(`${keyOf("old")}\nDeleted 1 session.`);
      expect(await keys(gateway)).toEqual(KEPT);
      await gateway.createSession("old", "Successor");
      expect(await gateway.history("old")).toEqual([]);
    });

    test("prune goes through more sessions than it reads at once", async ({ gateway }) => {
      await Promise.all(
        Array.from({ length: 120 }, (_, index) => gateway.createSession(`job-${index}`, `Job ${index}`)),
      );
      await age(gateway);

      for (const flags of [["--dry-run"], []]) {
        const answer = await gateway.headway("sessions", "prune", "--older-than", "30m", "--json", ...flags);
        expect(JSON.parse(answer)).toMatchObject({ count: 121 });
      }
      expect(await keys(gateway)).toEqual(KEPT);
    });
  });
}

test("prune refuses a missing or bad age, and a token that is no admin's", async ({ gateway }) => {
  await gateway.createSession("job", "Job");

  for (const flags of [[], ["--older-than", "soon"], ["--older-than=-1d"], ["--older-than", "0s"]]) {
    const { code, stderr } = await gateway.cli(["sessions", "prune", ...flags]).exited;
    expect(code, flags.join(" ")).not.toBe(0);
    expect(stderr).toMatch(/older-?than/i);
  }
  const env = { HEADWAY_TOKEN: await gateway.createToken("write") };
  expectOneLineError(await gateway.cli(["sessions", "prune", "--older-than", "1s"], { env }).exited, "admin");

  expect(await keys(gateway)).toEqual([keyOf("job")]);
});

test.describe(() => {
  test.use({ config: 'sessions.keepFor = "30m"' });

  test("sessions.keepFor prunes without being asked", async ({ gateway }) => {
    await age(gateway);

    await expect.poll(() => keys(gateway), { timeout: 20_000 }).toEqual(KEPT);
  });
});
