import { createHash } from "node:crypto";
import { mkdir, symlink, writeFile } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import type { Gateway } from "../support/gateway.ts";
import { headwayBinary, inRepository } from "../support/paths.ts";
import { expect, test } from "../support/test.ts";

const ODD_NAMES = ["plain.txt", "two words", "-rf", "line\nbreak", "*`<b>", "nested/naïve"];

const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");

/** Runs the example on a new folder in which each file holds its own name. */
async function checksum(gateway: Gateway, names: string[]) {
  const folder = join(gateway.folder, "my files");
  await mkdir(folder);
  for (const name of names) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), name);
  }
  const env = { PATH: join(gateway.folder, "bin") + delimiter + gateway.env.PATH };
  return gateway.spawn(inRepository("examples/checksum-folder.sh"), ["my files"], { env }).exited;
}

test.beforeEach(async ({ gateway }) => {
  await mkdir(join(gateway.folder, "bin"));
  await symlink(headwayBinary, join(gateway.folder, "bin/headway"));
});

test("every file is checksummed, and an open page ends on Done", async ({ gateway, ui }) => {
  await ui.signIn();

  const { code, stdout, stderr } = await checksum(gateway, ODD_NAMES);

  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout.match(/[0-9a-f]{64}/g)?.sort()).toEqual(ODD_NAMES.map(sha256).sort());
  const notes = (await gateway.history("checksum")).map(({ markdown }) => markdown);
  expect(notes[0]).toContain('value="6" max="6"');
  expect(notes).toContainEqual(expect.stringContaining('value="0" max="6"'));
  await expect(ui.overviewRow("Checksum a folder")).toHaveAccessibleName(/Done/);
});

test("an empty folder is done, with no bar", async ({ gateway }) => {
  expect(await checksum(gateway, [])).toEqual({ code: 0, stdout: "", stderr: "" });

  expect(await gateway.card("checksum")).toMatchObject({ markdown: "The folder has no files to checksum." });
  expect(await gateway.state("checksum")).toBe("done");
});

test("a file that cannot be read is named, not counted, and fails the run", async ({ gateway }) => {
  // Root reads a file whatever its mode, so the checksum program is what refuses here.
  await writeFile(join(gateway.folder, "bin/sha256sum"), '#!/bin/sh\n[ "$1" != ./locked ]\n', { mode: 0o755 });

  expect(await checksum(gateway, ["open", "locked"])).toMatchObject({ code: 1 });

  expect((await gateway.card("checksum"))?.markdown).toMatch(/value="1" max="2".*Could not read 1 of 2.*locked/s);
  expect(await gateway.state("checksum")).toBe("failed");
});
