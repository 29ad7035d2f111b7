// What releases offered to scripts, files and coding agents, tried with today's binary.

import { readdirSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { join } from "node:path";
import { readFiles, writeFiles, type Files } from "../support/files.ts";
import { AT_WORST_SLOW, HookedConversation } from "../support/hooks.ts";
import { test } from "../support/mcp.ts";
import { headwayBinary } from "../support/paths.ts";
import { readJson, Release } from "../support/releases/release.ts";
import { PARTS, readSurface, type Surface } from "../support/releases/surface.ts";
import { expect } from "../support/test.ts";
import { doing } from "../support/wire.ts";

type Hooks = Record<string, { hooks: { command: string }[] }[]>;

/** What an event carries, and what it makes of a running run. Other events leave it running. */
const HOOK_EFFECTS: Record<string, [fields: object, run: object]> = {
  PermissionRequest: [{ tool_name: "Bash" }, { state: "waiting" }],
  Notification: [{ notification_type: "permission_prompt" }, { state: "waiting" }],
  PostToolUse: [{ tool_name: "Bash" }, { toolCalls: 1 }],
  PostToolUseFailure: [{ tool_name: "Bash" }, { toolCalls: 1 }],
  Stop: [{}, { state: "done" }],
  StopFailure: [{ error: "rate_limit" }, { state: "failed" }],
  Interrupt: [{}, { state: "stopped" }],
  SessionEnd: [{}, { state: "stopped" }],
};

/** The MCP server's program and arguments. Clients spell them as `command` and `args`, or as one list. */
function serverCommand(files: Files) {
  const entry = Object.values(files).find((text) => text.includes('"mcp"')) ?? "";
  const values = entry.matchAll(/\b(?:command|args)"? ?[:=] ("[^"]*"|\[[^\]]*\])/g);
  return [...values].flatMap((value) => JSON.parse(value[1]!) as string | string[]);
}

function hooksIn(files: Files) {
  const text = Object.values(files).find((text) => text.includes('"hooks"'));
  return text === undefined ? undefined : (JSON.parse(text) as { hooks: Hooks }).hooks;
}

/** A file's content, whatever the order of its JSON keys. */
const parsed = (files: Files) =>
  Object.entries(files).map(([name, text]): unknown => [name, name.endsWith(".json") ? JSON.parse(text) : text]);

for (const release of Release.all()) {
  test.describe(`release ${release.version}`, () => {
    for (const part of PARTS) {
      test(`nothing is gone from its ${part}`, async ({ gateway }) => {
        // Some parts start the binary a hundred times.
        test.slow();
        const released = (await readJson<Partial<Surface>>(release.surfaceFile))[part] ?? [];
        const current = await readSurface(gateway, part);

        expect(released.filter((name) => !current.includes(name))).toEqual([]);
      });
    }

    for (const client of readdirSync(release.connectFolder)) {
      const releasedFiles = () => readFiles(join(release.connectFolder, client));

      test(`its MCP entry for ${client} writes a card`, async ({ gateway, connectAgent }) => {
        const [program, ...args] = serverCommand(await releasedFiles());
        expect(program).toBe(release.binary);

        const agent = await connectAgent("stdio", { args });
        await agent.write({ plan: [doing("Upgrade")] });

        expect(await gateway.sessions()).toMatchObject([{ progressState: "working", card: { step: "Upgrade" } }]);
      });

      if (client === "claude" || client === "codex") {
        test(`its hooks for ${client} report each event`, async ({ gateway }) => {
          const hooks = hooksIn(await releasedFiles())!;
          const fire = async (conversation: HookedConversation, event: string, fields?: object) => {
            const command = hooks[event]![0]!.hooks[0]!.command.replace(release.binary, '"$0"');
            const input = conversation.input(event, fields);
            // A hook exits with 0 whatever happens, so only stderr tells of a refusal.
            const outcome = await gateway.spawn("sh", ["-c", command, headwayBinary], { input }).exited;
            expect(outcome, event).toMatchObject({ code: 0, stderr: expect.stringMatching(AT_WORST_SLOW) });
            await conversation.delivered();
          };

          for (const event of Object.keys(hooks)) {
            const conversation = new HookedConversation(gateway, client);
            const [fields, run] = HOOK_EFFECTS[event] ?? [{}, { state: "running" }];
            await fire(conversation, "UserPromptSubmit");
            await fire(conversation, event, fields);

            expect(await gateway.session(conversation.session), event).toMatchObject({ run });
          }
        });
      }

      test(`connect replaces and removes its entries for ${client}`, async ({ gateway }) => {
        const connect = async (name: string, files: Files, ...flags: string[]) => {
          const home = join(gateway.folder, name);
          await writeFiles(home, files);
          await gateway.cli(["connect", client, ...flags], { env: { HOME: home } }).succeeded();
          return readFiles(home);
        };
        const released = await releasedFiles();

        const upgraded = await connect("upgraded", released);
        expect(serverCommand(upgraded)[0]).toBe(await realpath(headwayBinary));
        expect(parsed(upgraded)).toEqual(parsed(await connect("fresh", {})));

        expect(JSON.stringify(await connect("removed", released, "--remove"))).not.toContain("headway");
      });
    }
  });
}
