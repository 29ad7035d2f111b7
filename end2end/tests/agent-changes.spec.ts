import { existsSync } from "node:fs";
import { mkdir, readdir, rm, symlink, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Gateway } from "../support/gateway.ts";
import { HookedConversation } from "../support/hooks.ts";
import { Repository } from "../support/repository.ts";
import { expect, test } from "../support/test.ts";

const FILES = { "total.py": "one\ntwo\n", "tax.py": "rate\n" };

/** Ends the turn, and returns what the job did. */
async function finish(claude: HookedConversation, changes: [files: number, insertions: number, deletions: number]) {
  const [files, insertions, deletions] = changes;
  await claude.replies("Fixed.");
  await expect.poll(async () => (await claude.row())?.changes).toEqual({ files, insertions, deletions });
  return claude.diff();
}

test("what was there before the job is not counted", async ({ gateway }) => {
  const repository = await Repository.create(gateway, { ...FILES, ".gitignore": "*.log\n" });
  await repository.write({ "staged.py": "mine\n" });
  await repository.git("add", "staged.py");
  await repository.write({ "total.py": "one\ntwo\nmine\n", "notes.txt": "mine\n", "draft.txt": "mine\n" });
  const claude = await repository.startJob();

  await repository.write({ "total.py": "one\n2\nmine\n", "notes.txt": "mine\nmore\n", "build.log": "ignored\n" });

  const { diff, isCut } = await finish(claude, [2, 2, 1]);
  expect(diff.match(/^[+-]\w+$/gm)).toEqual(["+more", "-two", "+2"]);
  expect(isCut).toBe(false);
});

/** A conversation whose Git waits at the listing of a work tree, as in a very large one. */
async function withSlowGit(gateway: Gateway, folder: string) {
  const script = `#!/bin/sh
    if [ "$1" = ls-files ]; then touch "$HOME/listing"; until [ -e "$HOME/listed" ]; do sleep 0.05; done; fi
    PATH=\${PATH#*:} exec git "$@"`;
  await mkdir(join(gateway.folder, "bin"));
  await writeFile(join(gateway.folder, "bin/git"), script, { mode: 0o755 });
  const env = { PATH: `${join(gateway.folder, "bin")}:${gateway.env.PATH}` };
  const claude = new HookedConversation(gateway, "claude", ["--text"], { folder, env });
  await claude.prompts();
  await expect.poll(() => existsSync(join(gateway.folder, "listing"))).toBe(true);
  return { claude, release: () => writeFile(join(gateway.folder, "listed"), "") };
}

test("what a job writes while its start is still being read counts", async ({ gateway }) => {
  const repository = await Repository.create(gateway, FILES);
  await repository.write({ "tax.py": "mine\n", "notes.txt": "mine\n", "dated.txt": "mine\n" });
  await utimes(join(repository.path, "dated.txt"), new Date("2200"), new Date("2200"));
  const { claude, release } = await withSlowGit(gateway, repository.path);

  await repository.write({ "total.py": "one\n2\n", "new.py": "new\n" });
  await claude.uses("Edit");
  // Other tests take the project as the sign that the start has been read.
  expect.soft(await claude.row()).not.toHaveProperty("project");
  await release();

  expect((await finish(claude, [2, 2, 1])).diff).not.toContain("mine");
});

test("new and deleted files count, whether or not the job committed them", async ({ gateway }) => {
  const repository = await Repository.create(gateway, FILES);
  const claude = await repository.startJob();

  await repository.write({ "src/committed.py": "a\nb\n" });
  await rm(join(repository.path, "tax.py"));
  await repository.commit();
  await repository.write({ "loose.py": "c\n" });

  expect((await finish(claude, [3, 3, 1])).diff).toMatch(/\+c\n.*\+a\n\+b\n.*deleted file.*-rate\n/s);
});

test("a file that gives way to a folder counts as deleted", async ({ gateway }) => {
  const repository = await Repository.create(gateway, { build: "old script\n" });
  const claude = await repository.startJob();

  await rm(join(repository.path, "build"));
  await repository.write({ "build/run.sh": "make\n" });

  expect((await finish(claude, [2, 1, 1])).diff).toContain("-old script");
});

test("a file that the job made and later deleted is no change", async ({ gateway }) => {
  const repository = await Repository.create(gateway, FILES);
  const claude = await repository.startJob();
  await repository.write({ "scratch.py": "try\n", "tax.py": "new rate\n" });
  await finish(claude, [2, 2, 1]);

  await claude.prompts("<task-notification>The tests have ended</task-notification>");
  await rm(join(repository.path, "scratch.py"));

  await finish(claude, [1, 1, 1]);
});

test("a job may begin in the middle of a merge", async ({ gateway }) => {
  const repository = await Repository.create(gateway, FILES);
  for (const branch of ["theirs", "ours"]) {
    await repository.git("switch", "--create", branch, "main");
    await repository.write({ "tax.py": `${branch}\n` });
    await repository.commit();
  }
  await expect(repository.git("merge", "theirs")).rejects.toThrow("CONFLICT");
  const claude = await repository.startJob();

  await repository.write({ "tax.py": "ours\n" });

  await finish(claude, [1, 0, 4]);
});

test("in a sparse checkout, a new file may lie outside the chosen folders", async ({ gateway }) => {
  const repository = await Repository.create(gateway, { "api/main.py": "one\n", "web/page.html": "two\n" });
  await repository.git("sparse-checkout", "set", "api");
  const claude = await repository.startJob();

  await repository.write({ "api/main.py": "1\n", "docs/api.md": "new\n" });

  await finish(claude, [2, 2, 1]);
});

test("each job is counted from its own start", async ({ gateway }) => {
  const repository = await Repository.create(gateway, FILES);
  const claude = await repository.startJob();
  await repository.write({ "first.py": "first\n" });
  await finish(claude, [1, 1, 0]);

  await repository.git("switch", "--create", "tax");
  await claude.prompts("Now the tax");
  await expect.poll(() => claude.row()).toMatchObject({ branch: "tax" });
  expect(await claude.row()).not.toHaveProperty("changes");
  expect((await claude.diff()).diff).toBe("");
  await repository.write({ "tax.py": "rate\nsecond\n" });

  expect((await finish(claude, [1, 1, 0])).diff).not.toContain("first");
});

test("odd names, links and binary files each count once", async ({ gateway }) => {
  const names = ["with space", "two\nlines", "tab\there", "请求", "--force", ":(top)magic", "*", 'a "quote"'];
  const repository = await Repository.create(gateway, FILES);
  const claude = await repository.startJob();

  await repository.write({ ...Object.fromEntries(names.map((name) => [name, `${name.codePointAt(0)}\n`])), bin: "\0" });
  await symlink("nowhere", join(repository.path, "link"));

  expect((await finish(claude, [names.length + 2, names.length + 1, 0])).diff).toContain("b/请求");
});

for (const name of ["my project", "run 12:30"]) {
  test(`a repository may be called "${name}"`, async ({ gateway }) => {
    const repository = await Repository.create(gateway, FILES, name);
    const claude = await repository.startJob();

    await repository.write({ "tax.py": "new rate\n" });

    await finish(claude, [1, 1, 1]);
    expect(await claude.row()).toMatchObject({ project: name });
  });
}

test("a repository needs no commit", async ({ gateway }) => {
  const repository = await Repository.create(gateway);
  const claude = await repository.startJob();

  await repository.write(FILES);

  await finish(claude, [2, 3, 0]);
  expect(await claude.row()).toMatchObject({ project: "billing", branch: "main" });
});

test("a folder in a worktree has the repository's name, and its own branch and changes", async ({ gateway }) => {
  const repository = await Repository.create(gateway, { ...FILES, "src/main.py": "" });
  await repository.git("worktree", "add", "-b", "fix", "../elsewhere");
  const claude = await repository.startJob({ folder: join(gateway.folder, "elsewhere/src") });

  await repository.write({ "total.py": "", "../elsewhere/tax.py": "new rate\n" });

  await finish(claude, [1, 1, 1]);
  expect(await claude.row()).toMatchObject({ project: "billing", branch: "fix" });
});

test("a diff is cut at 256 KiB, and its counts are whole", async ({ gateway }) => {
  const repository = await Repository.create(gateway, FILES);
  const claude = await repository.startJob();

  await repository.write({ "table.txt": "长长长长长长长长长长\n".repeat(20_000) });

  const { diff, isCut } = await finish(claude, [1, 20_000, 0]);
  expect(isCut).toBe(true);
  expect(Math.ceil(Buffer.byteLength(diff) / 1024)).toBe(256);
  expect(diff).not.toContain("\ufffd");
});

test("outside a repository the folder is the project, and there are no changes", async ({ gateway }) => {
  const folder = join(gateway.folder, "notes");
  await mkdir(folder);
  const claude = new HookedConversation(gateway, "claude", ["--text"], { folder });

  await claude.prompts();
  await claude.replies("Fixed.");

  await expect.poll(() => claude.row()).toMatchObject({ project: "notes", progressState: "done" });
  expect(Object.keys((await claude.row())!).filter((field) => /branch|changes/.test(field))).toEqual([]);
  expect(await readdir(folder)).toEqual([]);
});

for (const index of ["--no-split-index", "--split-index"]) {
  test(`nothing under .git changes, with ${index}`, async ({ gateway }) => {
    const repository = await Repository.create(gateway, FILES);
    await repository.git("update-index", index);
    // A copy of a committed file, and a file that only seems to have changed, tempt Git to touch what it has.
    await repository.write({ "copy.py": FILES["tax.py"] });
    await utimes(join(repository.path, "tax.py"), 1, 1);
    const before = await repository.internals();
    const claude = await repository.startJob();

    await repository.write({ "total.py": "three\n", "new.py": "new\n" });
    await finish(claude, [2, 2, 2]);

    expect(await repository.internals()).toEqual(before);
  });
}

test("no program that the repository's configuration names is run", async ({ gateway }) => {
  const repository = await Repository.create(gateway, { ...FILES, ".gitattributes": "*.py filter=own diff=own\n" });
  const trace = join(gateway.folder, "ran");
  const configure = async (...keys: string[]) => {
    for (const key of keys) await repository.git("config", key, `echo ${key} >> '${trace}'; cat`);
  };
  await repository.write({ "tax.py": "my rate\n" });
  await configure("filter.own.clean", "core.fsmonitor", "diff.own.textconv", "diff.own.command", "diff.external");
  await repository.git("config", "filter.own.required", "true");
  const claude = await repository.startJob();

  await configure("filter.late.process");
  await repository.write({ "total.py": "one\n", "new.py": "new\n", ".git/info/attributes": "total.py filter=late\n" });

  await finish(claude, [2, 1, 1]);
  expect(existsSync(trace)).toBe(false);
});
