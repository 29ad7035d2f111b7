// What following coding agents and scripts costs the machine that they run on.
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Gateway } from "../../end2end/support/gateway.ts";
import { HookedConversation, Terminal } from "../../end2end/support/hooks.ts";
import { headwayBinary } from "../../end2end/support/paths.ts";
import { keyOf } from "../../end2end/support/wire.ts";
import { median } from "./report.ts";
import { scaled } from "./size.ts";
import { medianMs, until } from "./timing.ts";
import { cpuPercent, residentMib } from "./usage.ts";

const CONVERSATIONS = 10;
const IN_MID_TURN = 5;
const IDLE_MS = scaled(30_000);

const LINE = "2026-01-15 09:30:00 INFO imported row 123456 of the invoices, with no warnings\n";
const FILE_BYTES = 20_000_000;
const COPIES = scaled(50);
const PIPE_ROUNDS = 5;

export async function measureIdleCompanion(gateway: Gateway) {
  const states = Array.from({ length: CONVERSATIONS }, (_, index) => (index < IN_MID_TURN ? "working" : "done"));
  const conversations: HookedConversation[] = [];
  for (const state of states) conversations.push(await openConversation(gateway, state === "working"));
  const areAsLeft = async () => (await Promise.all(conversations.map((it) => it.state()))).join() === states.join();
  await until("each conversation has its state", areAsLeft);

  const [pid] = await gateway.companion.pids();
  const figures = { companionCpuPercent: await cpuPercent(pid, IDLE_MS), companionMib: await residentMib(pid) };
  if (!(await areAsLeft())) throw new Error("a conversation changed its state while idle");
  return figures;
}

/** In a Claude Code of its own, with the status file that it keeps. */
async function openConversation(gateway: Gateway, isInMidTurn: boolean) {
  const [home, folder] = [join(gateway.folder, "claude"), gateway.folder];
  const terminal = new Terminal(gateway, { CLAUDE_CONFIG_DIR: home });
  const claude = new HookedConversation(gateway, "claude", ["--text"], { terminal, folder });
  const { pid } = terminal.client;
  const name = `Task of ${pid}`;
  const keepStatus = (status: string) =>
    writeFile(join(home, "sessions", `${pid}.json`), JSON.stringify({ pid, sessionId: claude.id, status, name }));

  await mkdir(join(home, "sessions"), { recursive: true });
  await keepStatus("busy");
  await claude.prompts();
  await until("the status file is read", async () => (await claude.row())?.displayName === name);
  if (isInMidTurn) {
    await claude.starts("Bash", { command: "make test" });
  } else {
    await claude.replies("The invoices are fixed.");
    await keepStatus("idle");
  }
  return claude;
}

export async function measurePipe(gateway: Gateway) {
  await writeFile(join(gateway.folder, "lines"), Buffer.alloc(FILE_BYTES, LINE));
  // Its last act is to note its parent's peak memory, which only Linux tells.
  await writeFile(
    join(gateway.folder, "producer"),
    `#!/bin/sh\ncat ${"lines ".repeat(COPIES)} || exit\ngrep -s VmHWM /proc/$PPID/status >&2 || true\n`,
    { mode: 0o755 },
  );
  const pipe = async (line: string) => {
    const shell = gateway.spawn("bash", ["--norc", "-o", "pipefail", "-c", `${line} | cat >/dev/null`, headwayBinary]);
    const ms = await medianMs(() => shell.succeeded(), 1);
    return { ms, peakMib: Number(/VmHWM:\s*(\d+)/.exec(shell.stderr)?.[1]) / 1024 };
  };

  const rounds = [];
  while (rounds.length < PIPE_ROUNDS) {
    rounds.push({ cat: await pipe("./producer | cat"), run: await pipe('"$0" run --session pipe -- ./producer') });
  }
  const { stdout } = await gateway.rpc<{ stdout: string }>("sessions.output", { key: keyOf("pipe") });
  if (!stdout.includes(LINE)) throw new Error("the run did not report its output");

  const [catMs, runMs] = [median(rounds.map(({ cat }) => cat.ms)), median(rounds.map(({ run }) => run.ms))];
  return {
    pipeCatSeconds: catMs / 1000,
    pipeRatio: runMs / catMs,
    pipeMib: Math.max(...rounds.map(({ run }) => run.peakMib)),
  };
}
