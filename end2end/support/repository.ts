import { lstat, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { writeFiles, type Files } from "./files.ts";
import type { Gateway } from "./gateway.ts";
import { HookedConversation } from "./hooks.ts";
import { expect } from "./test.ts";

/** A real Git work tree, on the branch `main`. */
export class Repository {
  private constructor(
    private readonly gateway: Gateway,
    readonly path: string,
  ) {}

  /** Has one commit of `files`, or none if there are none. */
  static async create(gateway: Gateway, files: Files = {}, name = "billing") {
    const repository = new Repository(gateway, join(gateway.folder, name));
    await repository.write(files);
    await repository.git("init", "--initial-branch", "main");
    if (Object.keys(files).length > 0) await repository.commit();
    return repository;
  }

  git(...args: string[]) {
    const settings = ["user.name=Test", "user.email=test@example.com", "maintenance.auto=false"];
    const command = [...settings.flatMap((setting) => ["-c", setting]), ...args];
    return this.gateway.spawn("git", command, { cwd: this.path }).succeeded();
  }

  write(files: Files) {
    return writeFiles(this.path, files);
  }

  async commit() {
    await this.git("add", "--all");
    await this.git("commit", "--message", "Work");
  }

  /** Returns once the work tree has been looked at, which a model's first answer leaves time for. */
  async startJob({ flags = ["--text"], folder = this.path, prompt = "Fix the invoices" } = {}) {
    const claude = new HookedConversation(this.gateway, "claude", flags, { folder });
    await claude.prompts(prompt);
    await expect.poll(() => claude.row()).toHaveProperty("project");
    return claude;
  }

  /** The time and content of everything under `.git`. */
  async internals() {
    const facts: Record<string, string> = {};
    for (const name of ["", ...(await readdir(join(this.path, ".git"), { recursive: true }))]) {
      const path = join(this.path, ".git", name);
      const entry = await lstat(path, { bigint: true });
      // Git renews the time of a split index whenever it reads one.
      const time = name.startsWith("sharedindex.") ? "" : entry.mtimeNs;
      facts[name] = `${time} ${entry.isFile() ? await readFile(path, "base64") : ""}`;
    }
    return facts;
  }
}
