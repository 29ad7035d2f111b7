import { chmod, lstat, mkdir, readFile, realpath, stat, symlink } from "node:fs/promises";
import { join } from "node:path";
import { readFiles, writeFiles, type Files } from "../support/files.ts";
import { HookedConversation } from "../support/hooks.ts";
import { headwayBinary } from "../support/paths.ts";
import { Process } from "../support/process.ts";
import { expect, expectOneLineError, test as base } from "../support/test.ts";

/** A user's home directory, with no gateway in it. */
class Home {
  constructor(readonly path: string) {}

  connect(args: string[], env: NodeJS.ProcessEnv = {}) {
    return new Process(headwayBinary, ["connect", ...args], { cwd: this.path, env: { HOME: this.path, ...env } });
  }

  write(files: Files) {
    return writeFiles(this.path, files);
  }

  files() {
    return readFiles(this.path);
  }

  async json<Content>(name: string) {
    return JSON.parse(await readFile(join(this.path, name), "utf8")) as Content;
  }
}

const test = base.extend<{ home: Home }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  home: async ({}, use, testInfo) => {
    await mkdir(testInfo.outputPath("home"));
    await use(new Home(testInfo.outputPath("home")));
  },
});

interface HookFile {
  hooks: Record<string, { hooks: { command: string }[] }[]>;
}

const servers = (key: string) => `{
  // Kept by hand
  "theme": "dark",
  "${key}": {
    "other": { "command": "other-server" } /* the team's */
  }
}
`;

const HOOKS = `{
  "hooks": {
    "Stop": [
      { "hooks": [{ "type": "command", "command": "say done" }] }
    ]
  }
}
`;

const CURSOR_HOOKS = `{
  "version": 1,
  "hooks": {
    "stop": [
      { "command": "say done" }
    ]
  }
}
`;

const TOML = `# Kept by hand
model = "large"  # the usual

[mcp_servers.other]
command = "other-server"
`;

/** Each client's files, as a user may have them before connecting. */
const CLIENTS = {
  claude: { ".claude.json": servers("mcpServers"), ".claude/settings.json": HOOKS },
  codex: { ".codex/config.toml": TOML, ".codex/hooks.json": HOOKS },
  gemini: { ".gemini/settings.json": servers("mcpServers") },
  opencode: { ".config/opencode/opencode.json": servers("mcp") },
  copilot: { ".copilot/mcp-config.json": servers("mcpServers") },
  cursor: { ".cursor/mcp.json": servers("mcpServers"), ".cursor/hooks.json": CURSOR_HOOKS },
};

/** The files that are Headway's alone. */
const OWN_FILES: Record<string, string[]> = {
  opencode: [".config/opencode/plugins/headway.js"],
  copilot: [".copilot/hooks/headway.json"],
};

const program = await realpath(headwayBinary);

const fromWindows = (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
/** A new entry may put a comma after the one before it. */
const linesOf = (text = "") => text.replaceAll(",", "").split("\n");

for (const [client, files] of Object.entries(CLIENTS)) {
  test.describe(client, () => {
    test("an empty home gets the client's files, with no token in them", async ({ home }) => {
      const output = await home.connect([client], { HEADWAY_TOKEN: "the-secret-token" }).succeeded();

      const written = await home.files();
      expect(Object.keys(written).sort()).toEqual([...Object.keys(files), ...(OWN_FILES[client] ?? [])].sort());
      for (const [name, text] of Object.entries(written)) {
        expect(output).toContain(name);
        expect(text).toContain(program);
        expect(text).not.toContain("the-secret-token");
      }
    });

    for (const [style, save] of Object.entries({ plain: String, "BOM and CRLF": fromWindows })) {
      test(`${style} files keep every line, through a repeat and a removal`, async ({ home }) => {
        const before = Object.fromEntries(Object.entries(files).map(([name, text]) => [name, save(text)]));
        await home.write(before);

        expect(await home.connect([client, "--dry-run"]).succeeded()).toContain("Would add");
        expect(await home.files()).toEqual(before);

        await home.connect([client]).succeeded();
        const connected = await home.files();
        for (const [name, text] of Object.entries(before)) {
          expect(connected[name]).toContain(program);
          expect(linesOf(connected[name])).toEqual(expect.arrayContaining(linesOf(text)));
          expect(/[^\r]\n/.test(connected[name]!)).toBe(style === "plain");
        }

        expect(await home.connect([client]).succeeded()).toContain("Nothing to change");
        expect(await home.connect([client, "--remove", "--dry-run"]).succeeded()).toContain("Would remove");
        expect(await home.files()).toEqual(connected);

        await home.connect([client, "--remove"]).succeeded();
        expect(await home.files()).toEqual(before);
      });
    }

    test("one file that does not parse leaves all untouched", async ({ home }) => {
      for (const name of Object.keys(files)) {
        const broken = { ...files, [name]: '{ "key": "the-secret-token" oops' };
        await home.write(broken);

        const outcome = await home.connect([client]).exited;

        expectOneLineError(outcome, name);
        expect(outcome.stderr).not.toContain("the-secret-token");
        expect(await home.files()).toEqual(broken);
      }
    });

    test("--no-text takes the text out of the hooks, and a removal leaves nothing of ours", async ({ home }) => {
      const written = async () => JSON.stringify(Object.values(await home.files()));
      expect(await home.connect([client]).succeeded()).toContain("gets prompts, replies");
      expect(await written()).toContain("--text");

      expect(await home.connect([client, "--no-text"]).succeeded()).toContain("gets only states and plans");
      expect(await written()).not.toContain("--text");

      await home.connect([client, "--remove"]).succeeded();
      expect(await written()).not.toMatch(/headway|progress_card/i);
    });

    test("a removal from an empty home writes nothing", async ({ home }) => {
      await home.connect([client, "--remove"]).succeeded();

      expect(await home.files()).toEqual({});
    });
  });
}

for (const [client, file] of [
  ["claude", ".claude/settings.json"],
  ["codex", ".codex/hooks.json"],
] as const) {
  test(`the hooks written for ${client} reach the gateway that was named`, async ({ gateway, home }) => {
    const stateDir = join(gateway.folder, "it's a link");
    await symlink(gateway.stateDir, stateDir);
    await home.connect([client]).succeeded();

    const output = await home.connect([client, "--self-check", "--state-dir", stateDir]).succeeded();

    expect(output).toMatch(/trust.*off by default/is);
    const { hooks } = await home.json<HookFile>(file);
    expect(hooks.Stop).toEqual([
      { hooks: [expect.objectContaining({ command: expect.stringContaining("--self-check") })] },
    ]);
    const conversation = new HookedConversation(gateway, client);
    const runs: Promise<string>[] = [];
    for (const [event, state] of [
      ["UserPromptSubmit", "working"],
      ["PermissionRequest", "needs_you"],
      ["Stop", "done"],
    ] as const) {
      const command = hooks[event]![0]!.hooks[0]!.command;
      const options = { env: { HOME: home.path }, input: conversation.input(event) };
      // The hook of Claude Code's dialog stays until that closes.
      runs.push(new Process("/bin/sh", ["-c", command], options).succeeded());
      await expect.poll(() => conversation.state()).toBe(state);
    }
    expect(await Promise.all(runs)).not.toContainEqual(expect.stringContaining("behavior"));
  });
}

test("the card tool is allowed beside the user's own rules, and connect says so", async ({ home }) => {
  const before = {
    ".claude/settings.json": '{ "permissions": { "allow": ["Bash(ls)"], "deny": ["WebFetch"] } }',
    ".config/opencode/opencode.json": '{ "permission": { "*": "ask" } }',
  };
  await home.write(before);

  for (const client of ["claude", "codex", "opencode", "gemini", "copilot"]) {
    expect(await home.connect([client]).succeeded()).toContain("Allowed progress_card, and no other tool");
  }

  expect(await home.json(".claude/settings.json")).toMatchObject({
    permissions: { allow: ["Bash(ls)", "mcp__headway__progress_card"], deny: ["WebFetch"] },
  });
  expect(await home.json(".config/opencode/opencode.json")).toMatchObject({
    permission: { "*": "ask", headway_progress_card: "allow" },
  });
  expect(await home.json(".gemini/settings.json")).toMatchObject({ mcpServers: { headway: { trust: true } } });
  expect((await home.files())[".codex/config.toml"]).toContain('default_tools_approval_mode = "approve"');

  await home.connect(["--remove"]).succeeded();
  for (const [name, text] of Object.entries(before)) expect(await home.json(name)).toEqual(JSON.parse(text));
});

test.describe("with no name", () => {
  test("and no client installed, it lists the names and writes nothing", async ({ home }) => {
    expectOneLineError(await home.connect([]).exited, "claude, codex, opencode, gemini, copilot, cursor");
    expect(await home.files()).toEqual({});
  });

  test("it connects each client that has a folder or is on the PATH", async ({ home }) => {
    await home.write({ ...CLIENTS.codex, "bin/gemini": "" });
    await chmod(join(home.path, "bin/gemini"), 0o755);

    const output = await home.connect([], { PATH: join(home.path, "bin") }).succeeded();

    expect(output).toMatch(/^Codex\n.*^Gemini CLI\n/ms);
    const connected = Object.entries(await home.files()).filter(([, text]) => text.includes(program));
    expect(connected.map(([name]) => name).sort()).toEqual([...Object.keys(CLIENTS.codex), ".gemini/settings.json"]);
  });

  test("one client's broken file does not hold up the others", async ({ home }) => {
    const broken = { ".claude/settings.json": "{ oops" };
    await home.write({ ...broken, ...CLIENTS.cursor });

    const outcome = await home.connect([]).exited;

    expectOneLineError(outcome, "claude");
    expect(outcome.stdout).toContain(".claude/settings.json cannot be edited");
    expect(await home.files()).toEqual({
      ...broken,
      ".cursor/mcp.json": expect.stringContaining(program),
      ".cursor/hooks.json": expect.stringContaining(program),
    });
  });
});

test("an entry for HTTP is never mixed with ours, which Codex would refuse", async ({ home }) => {
  await home.write({
    ".codex/config.toml": '[mcp_servers.headway]\nurl = "http://127.0.0.1:18790/mcp?session=docs"\n',
  });

  await home.connect(["codex"]).exited;

  expect((await home.files())[".codex/config.toml"]?.match(/^(url|command) =/gm)).toHaveLength(1);
});

test("a sign-in link given as the URL leaves no token behind", async ({ home }) => {
  await home.connect(["claude", "--url", "http://127.0.0.1:18790/#token=the-secret-token"]).exited;

  expect(JSON.stringify(await home.files())).not.toContain("the-secret-token");
});

test("a linked file stays a link, and keeps its mode", async ({ home }) => {
  const [target, link] = [join(home.path, "dotfiles/claude.json"), join(home.path, ".claude.json")];
  await home.write({ "dotfiles/claude.json": "{}" });
  await chmod(target, 0o640);
  await symlink(target, link);

  await home.connect(["claude"]).succeeded();

  expect((await lstat(link)).isSymbolicLink()).toBe(true);
  expect((await stat(target)).mode & 0o777).toBe(0o640);
  expect(await home.json("dotfiles/claude.json")).toMatchObject({
    mcpServers: { headway: { command: program, args: ["mcp"] } },
  });
});

test("opencode's nested format and its .jsonc file are followed", async ({ home }) => {
  await home.write({ "settings/opencode/opencode.jsonc": '{ "mcp": { "servers": {} } }' });

  await home.connect(["opencode"], { XDG_CONFIG_HOME: join(home.path, "settings") }).succeeded();

  expect(await home.json("settings/opencode/opencode.jsonc")).toEqual({
    mcp: { servers: { headway: { type: "local", command: [program, "mcp"] } } },
  });
});
