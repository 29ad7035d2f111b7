import type { Gateway } from "../support/gateway.ts";
import { Scripts } from "../support/scripts.ts";
import { CTRL, test, type PseudoTerminal } from "../support/terminal.ts";
import { expect } from "../support/test.ts";

/** Bash ignores Ctrl-\, so the word comes from the program that has taken its place. */
const SLEEPER = "exec cat <(echo started) -";
const WITH_A_CHILD = 'sleep 60 & echo "child $!;"; wait';
/** As a full-screen program does, it sets the modes through its output. */
const ONE_KEY = 'stty raw -echo <&1; printf "press:"; key=$(head -c 1); stty sane <&1; echo "got $key"';

async function printedPid(terminal: PseudoTerminal, name: string) {
  await terminal.shows(`${name} `);
  return terminal.shows(";");
}

async function isAlive(gateway: Gateway, pid: string) {
  return /^[^Z]/.test((await gateway.spawn("ps", ["-o", "stat=", "-p", pid]).exited).stdout);
}

test.describe("the screen", () => {
  test("all three streams are terminals, and colours and line ends pass unchanged", async ({ terminal, gateway }) => {
    await terminal.start(String.raw`[[ -t 0 && -t 1 && -t 2 ]] && printf '\e[31mred\e[0m\n'; echo two >&2; echo three`);

    expect(await terminal.prompt()).toBe("\x1b[31mred\x1b[0m\r\ntwo\r\nthree\r\n");
    expect(await new Scripts(gateway).output()).toMatchObject({ stdout: "red\ntwo\nthree" });
  });

  for (const line of ["headway run -- ./job", "headway run -- ./job </dev/null"]) {
    test(`the command has the terminal's size, and hears of a new one: ${line}`, async ({ terminal }) => {
      await terminal.start("trap 'stty size <&1' WINCH; stty size <&1; while sleep 0.05; do :; done", line);
      await terminal.shows("24 80\r\n");

      await terminal.resize(30, 100);
      await terminal.shows("30 100\r\n");
    });
  }

  test("a stream that is redirected is no terminal, and the other still is", async ({ terminal }) => {
    await terminal.save("job", "[[ -t 1 ]] && echo out-tty || echo out; ([[ -t 2 ]] && echo err-tty || echo err) >&2");

    expect(await terminal.run("headway run -- ./job 2>file; cat file")).toBe("out-tty\r\nerr\r\n");
    expect(await terminal.run("headway run -- ./job >file; cat file")).toBe("err-tty\r\nout\r\n");
    expect(await terminal.run("headway run -- ./job >file 2>&1; cat file")).toBe("out\r\nerr\r\n");
  });

  test("a process that the command leaves behind goes on printing", async ({ terminal, gateway }) => {
    await terminal.start("(until [[ -e go ]]; do sleep 0.05; done; echo still here) &");
    expect(await terminal.exitCode()).toBe(0);
    expect(await gateway.state("job")).toBe("done");

    await new Scripts(gateway).release("go");
    await terminal.shows("still here\r\n");
  });

  test("the terminal's modes come back, also after a crash, which is told of", async ({ terminal, gateway }) => {
    const modes = await terminal.modes();
    await terminal.run("headway run -- true");
    expect(await terminal.modes()).toBe(modes);

    await terminal.start("stty raw -echo; kill -SEGV $$");
    const printed = await terminal.prompt();
    expect(await terminal.modes()).toBe(modes);
    expect(await gateway.state("job")).toBe("failed");
    expect(printed).toMatch(/Segmentation fault|SIGSEGV/);
  });

  test("a missing command leaves the terminal as it was", async ({ terminal }) => {
    const modes = await terminal.modes();

    expect(await terminal.run("headway run -- ./missing; echo $?")).toMatch(/^headway: .*missing.*\r\n127\r\n$/);
    expect(await terminal.modes()).toBe(modes);
  });
});

test.describe("the keyboard", () => {
  test("a line is echoed once and can be edited, and Ctrl-D ends the input", async ({ terminal }) => {
    await terminal.start("echo started; tr a-z A-Z");
    await terminal.shows("started\r\n");

    terminal.press("one\r");
    expect(await terminal.shows("ONE\r\n")).toBe("one\r\n");
    terminal.press("twx\x7fo\r");
    await terminal.shows("TWO\r\n");
    terminal.press(CTRL.D);
    expect(await terminal.exitCode()).toBe(0);
  });

  for (const line of ["headway run -- ./job", "echo data | headway run -- ./job"]) {
    test(`a password on /dev/tty is neither shown nor sent: ${line}`, async ({ terminal, gateway }) => {
      await terminal.start('read -rsp "Password:" word </dev/tty; echo "${#word} letters"', line);
      await terminal.shows("Password:");

      terminal.press("hunter2\r");
      expect(await terminal.prompt()).toBe("7 letters\r\n");
      expect(JSON.stringify(await new Scripts(gateway).output())).not.toContain("hunter2");
    });
  }

  test("a full-screen program gets each key at once, Ctrl-C too", async ({ terminal, gateway }) => {
    await terminal.start(ONE_KEY);
    await terminal.shows("press:");

    terminal.press(CTRL.C);
    expect(await terminal.prompt()).toBe(`got ${CTRL.C}\r\n`);
    expect(await gateway.state("job")).toBe("done");
  });

  test("a pager that is fed by a pipe gets its keys where less reads them", async ({ terminal }) => {
    await terminal.start('cat; read -rsn 1 -p "more:" key <&2; echo "got $key"', "echo page | headway run -- ./job");
    await terminal.shows("page\r\nmore:");

    terminal.press("q");
    expect(await terminal.prompt()).toContain("got q\r\n");
  });

  test("a pager after the command has the keyboard", async ({ terminal }) => {
    await terminal.save("pager", 'head -n 1; read -rsn 1 -p "more:" key </dev/tty; echo "got $key"');
    await terminal.enter("headway run -- yes | ./pager");
    await terminal.shows("more:");

    terminal.press("q");
    expect(await terminal.prompt()).toBe("got q\r\n");
  });
});

test.describe("signals", () => {
  for (const [name, key, code] of [
    ["Ctrl-C", CTRL.C, 130],
    ["Ctrl-\\", CTRL.BACKSLASH, 131],
  ] as const) {
    test(`${name} stops the command`, async ({ terminal, gateway }) => {
      await terminal.start(SLEEPER);
      await terminal.shows("started");

      terminal.press(key);
      expect(await terminal.exitCode()).toBe(code);
      expect(await gateway.state("job")).toBe("stopped");
    });
  }

  for (const redirection of ["", " </dev/null"]) {
    test(`Ctrl-C ends a script's loop around headway run -- ./job${redirection}`, async ({ terminal }) => {
      await terminal.save("loop", `for round in 1 2; do headway run -- ./job $round${redirection}; done`);
      await terminal.start('echo "round $1"; [[ $1 == 2 ]] || exec sleep 60', "./loop");
      await terminal.shows("round 1");

      terminal.press(CTRL.C);
      expect(await terminal.prompt()).not.toContain("round 2");
    });

    test(`one Ctrl-C is one interrupt for headway run -- ./job${redirection}`, async ({ terminal, gateway }) => {
      await terminal.start(
        "trap 'echo interrupt' INT; echo started; until [[ -e go ]]; do sleep 0.05; done",
        `headway run -- ./job${redirection}`,
      );
      await terminal.shows("started");

      terminal.press(CTRL.C);
      await terminal.shows("interrupt");
      await expect.poll(async () => (await new Scripts(gateway).row())?.activity).toContain("interrupt");
      await new Scripts(gateway).release("go");
      expect(await terminal.prompt()).not.toContain("interrupt");
      expect(await gateway.state("job")).toBe("done");
    });
  }

  test("closing the terminal ends the command and its children", async ({ terminal, gateway }) => {
    await terminal.start(WITH_A_CHILD);
    const child = await printedPid(terminal, "child");

    await terminal.close();
    await expect.poll(() => gateway.state("job")).toBe("stopped");
    await expect.poll(() => isAlive(gateway, child)).toBe(false);
  });

  test("under nohup the command outlives the terminal", async ({ terminal, gateway }) => {
    const scripts = new Scripts(gateway);
    await terminal.start("until [[ -e go ]]; do sleep 0.05; done; echo survived", "nohup headway run -- ./job &");
    await expect.poll(() => gateway.state("job")).toBe("working");

    await terminal.close();
    await scripts.release("go");
    await expect.poll(() => scripts.row()).toMatchObject({ progressState: "done", activity: "survived" });
  });

  test("killing headway outright ends the command, and the shell works on", async ({ terminal, gateway }) => {
    await terminal.start('echo "command $$;"; exec sleep 60', `sh -c 'echo pid $$\\;; exec headway run -- ./job'`);
    const [headway, command] = [await printedPid(terminal, "pid"), await printedPid(terminal, "command")];

    process.kill(Number(headway), "SIGKILL");
    expect(await terminal.exitCode()).toBe(137);
    await expect.poll(() => isAlive(gateway, command)).toBe(false);
  });
});

test.describe("job control", () => {
  async function suspend(terminal: PseudoTerminal) {
    terminal.press(CTRL.Z);
    expect(await terminal.prompt()).toContain("Stopped");
  }

  test("Ctrl-Z suspends the command and gives the terminal back, and fg resumes it", async ({ terminal, gateway }) => {
    const modes = await terminal.modes();
    await terminal.start('echo started; read -r word; echo "got $word at $(stty size)"');
    await terminal.shows("started");

    await suspend(terminal);
    expect(await terminal.modes()).toBe(modes);
    expect(await gateway.session("job")).toMatchObject({ progressState: "stopped", run: { reason: "Suspended" } });

    await terminal.resize(30, 100);
    await terminal.enter("fg");
    await expect.poll(() => gateway.state("job")).toBe("working");
    terminal.press("one\r");
    await terminal.shows("got one at 30 100\r\n");
    expect(await terminal.exitCode()).toBe(0);
    expect(await gateway.state("job")).toBe("done");
  });

  test("after bg the command goes on, and the keyboard is the shell's", async ({ terminal, gateway }) => {
    await terminal.start("echo started; until [[ -e go ]]; do sleep 0.05; done; echo finished");
    await terminal.shows("started");
    await suspend(terminal);

    await terminal.run("bg");
    await expect.poll(() => gateway.state("job")).toBe("working");
    await terminal.enter("touch go");
    await terminal.shows("finished");
    await expect.poll(() => gateway.state("job")).toBe("done");
  });

  test("killing a suspended job ends the command and its children", async ({ terminal, gateway }) => {
    await terminal.start(WITH_A_CHILD);
    const child = await printedPid(terminal, "child");
    await suspend(terminal);

    await terminal.run("kill %1");
    await expect.poll(() => isAlive(gateway, child)).toBe(false);
  });

  test("a full-screen program that starts in the background works after fg", async ({ terminal, gateway }) => {
    await terminal.start(`echo started; until [[ -e go ]]; do sleep 0.05; done; ${ONE_KEY}`, "headway run -- ./job &");
    await terminal.shows("started");

    await terminal.enter("fg");
    await terminal.shows("./job");
    await new Scripts(gateway).release("go");
    await terminal.shows("press:");
    terminal.press("q");
    await terminal.shows("got q");
  });

  test("a shell under it has its own jobs, and a Ctrl-C there excuses no later failure", async ({
    terminal,
    gateway,
  }) => {
    // Without a trap, bash drops a Ctrl-C that comes just as a sleep ends.
    const traps = "trap 'echo resumed' CONT; trap 'exit 130' INT";
    await terminal.save("job", `${traps}; echo started; while sleep 0.05; do :; done`);
    await terminal.enter("PS1='inner> ' headway run -- bash --norc --noediting");
    await terminal.shows("inner> ");
    await terminal.enter("./job");
    await terminal.shows("started");

    terminal.press(CTRL.Z);
    expect(await terminal.shows("inner> ")).toContain("Stopped");
    await terminal.enter("fg");
    await terminal.shows("resumed");
    terminal.press(CTRL.C);
    await terminal.shows("inner> ");
    expect(await gateway.state("job")).toBe("working");

    await terminal.enter("exit 3");
    expect(await terminal.exitCode()).toBe(3);
    expect(await gateway.state("job")).toBe("failed");
  });
});
