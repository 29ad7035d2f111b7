// The model's unit tests pin each threshold. These show that real input reaches it, with wide margins.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { boxOf, DEVICES, Embed, embedPath, longPlan, openEmbed, scrollTop, test } from "../support/embed.ts";
import { expect } from "../support/test.ts";
import { keyOf } from "../support/wire.ts";

const lines = (count: number) => Array.from({ length: count }, (_, index) => `Line ${index + 1}`).join("\n\n");

/** Leaves by the link at the transcript's end, does `meanwhile` there, and comes back. */
async function leaveAndReturn(page: Page, meanwhile?: () => Promise<void>) {
  await page.getByRole("link", { name: "the other session" }).press("Enter");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Other");
  await meanwhile?.();
  await page.goBack();
  await expect(page.getByRole("link", { name: "the other session" })).toBeInViewport();
}

/** Opens the card without using up a manual reopening. */
async function startOpen(page: Page, isMobile: boolean) {
  const embed = new Embed(page);
  if (isMobile) {
    await embed.header.tap();
    await leaveAndReturn(page);
  }
  await embed.expectOpen();
}

test.describe.configure({ timeout: 90_000 });

test.beforeEach(async ({ gateway, model, page }) => {
  await gateway.createSession("job", "Job", { plan: longPlan() });
  await gateway.createSession("other", "Other", { plan: longPlan() });
  await model.fillTranscript(
    gateway,
    "job",
    2,
    () => `${lines(250)}\n\nSee [the other session](/chat/${keyOf("other")}).`,
  );
  await openEmbed(page, gateway, embedPath("job"));
});

for (const [device, options] of Object.entries(DEVICES)) {
  test.describe(device, () => {
    test.use(options);

    test("a card takes the device's default, and keeps the user's choice until it is cleared", async ({
      embed,
      gateway,
      hand,
      isMobile,
      model,
      page,
    }) => {
      const expectDefault = () => (isMobile ? embed.expectClosed() : embed.expectOpen());
      const expectChosen = () => (isMobile ? embed.expectOpen() : embed.expectClosed());
      await expectDefault();
      await hand.press(embed.header);
      await expectChosen();

      await test.step("a message, an update and the run's end leave it alone", async () => {
        await embed.send("Go on");
        await model.calls("progress_card", { markdown: "Half way", plan: [] });
        await model.says("That is all.");
        await expect(embed.transcript).toContainText("That is all.");
        await expect(embed.panel).toContainText("Half way");
        await expect(embed.button("Stop")).toBeHidden();
        await expectChosen();
      });

      await test.step("each session has its own, shown without animation", async () => {
        const animations: string[] = [];
        await page.exposeFunction("onAnimation", (name: string) => animations.push(name));
        await page.evaluate(`for (const type of ["transitionrun", "animationstart"])
          addEventListener(type, ({ target }) => target.matches(".dock, .card, .card-panel, .card-body") && onAnimation(type))`);
        await leaveAndReturn(page, expectDefault);
        await expectChosen();
        await hand.rest();
        expect(animations).toEqual([]);
      });

      await test.step("a card after a clear takes the default, and so does a reload", async () => {
        await gateway.put("job", {});
        await expect(embed.card).toBeHidden();
        await gateway.put("job", { plan: longPlan() });
        await expectDefault();
        await embed.header.press("Space");
        await expectChosen();
        await page.reload();
        await embed.ready();
        await expectDefault();
      });
    });

    test("reading earlier messages collapses it, less readily after each reopening", async ({
      embed,
      hand,
      isMobile,
      page,
    }) => {
      await startOpen(page, isMobile);

      await test.step("one gesture is not enough, and the transcript's end forgets it", async () => {
        await hand.scroll(embed.transcript, 450);
        expect(await embed.fromEnd()).toBeGreaterThan(320);
        await hand.press(embed.button("Latest"));
        await hand.rest();
        await hand.scroll(embed.transcript, 80, 80);
        await embed.expectOpen();
      });

      await test.step("more is; the transcript does not jump, and its end does not reopen the card", async () => {
        const top = await scrollTop(embed.transcript);
        await hand.scroll(embed.transcript, 400);
        await embed.expectClosed();
        expect(top - (await scrollTop(embed.transcript))).toBeCloseTo(400, -2);
        await hand.press(embed.button("Latest"));
        await hand.rest();
        await embed.expectClosed();
      });

      await test.step("after one reopening it takes more", async () => {
        await hand.press(embed.header);
        await hand.scroll(embed.transcript, 450, 450);
        await embed.expectOpen();
        await hand.scroll(embed.transcript, 200, 200);
        await embed.expectClosed();
      });

      await test.step("after two it stays open, until the next visit", async () => {
        await hand.press(embed.header);
        await hand.scroll(embed.transcript, 300, 300, 300);
        await embed.expectOpen();
        await leaveAndReturn(page);
        await embed.expectOpen();
        await hand.scroll(embed.transcript, 200, 200, 200);
        await embed.expectClosed();
        await leaveAndReturn(page);
        await embed.expectClosed();
      });
    });

    test("only the user's scrolling of the transcript itself counts", async ({
      embed,
      gateway,
      hand,
      isMobile,
      model,
      page,
    }) => {
      await startOpen(page, isMobile);
      await writeFile(join(model.workspace, "log.txt"), lines(100));
      await gateway.send("job", "Read the log");
      await model.calls("read", { path: "log.txt" });
      await model.says(`${lines(30)}\n\nThat is all.`);
      await expect(embed.transcript).toContainText("That is all.");

      await test.step("not a script's", async () => {
        for (const top of [-400, -400]) {
          await embed.transcript.evaluate((log, top) => log.scrollBy({ top }), top);
          await hand.rest();
        }
        await embed.expectOpen();
      });

      await test.step("not inside a tool's output", async () => {
        await embed.transcript.getByText("log.txt", { exact: true }).click();
        const output = embed.transcript.locator("pre").last();
        const bottom = await output.evaluate((pre) => {
          pre.scrollIntoView();
          pre.scrollTop = pre.scrollHeight;
          return pre.scrollTop;
        });
        await hand.rest();
        await hand.scroll(output, 300, 300);
        expect(await scrollTop(output)).toBeLessThan(bottom - 320);
        await embed.expectOpen();
      });

      await test.step("not input that a script cancelled, even if it scrolls instead", async () => {
        const top = await embed.transcript.evaluate((log) => {
          log.scrollTop = 4000;
          const takeOver = (input: Event) => {
            input.preventDefault();
            log.scrollBy({ top: -250 });
          };
          for (const type of ["wheel", "touchmove"]) log.addEventListener(type, takeOver, { passive: false });
          return log.scrollTop;
        });
        await hand.rest();
        await hand.scroll(embed.transcript, 300, 300);
        expect(await scrollTop(embed.transcript)).toBeLessThan(top - 320);
        await embed.expectOpen();
      });

      await test.step("the keyboard's does", async () => {
        for (let press = 0; press < 4; press += 1) {
          await embed.transcript.press("PageUp");
          await hand.rest();
        }
        await embed.expectClosed();
      });
    });

    test("a question covers it, and gives it back as it was", async ({
      embed,
      gateway,
      hand,
      isMobile,
      model,
      page,
    }) => {
      await startOpen(page, isMobile);
      await hand.drag(embed.header, -100);
      await hand.rest();
      const height = await embed.height();
      await gateway.send("job", "Ask me");

      for (const way of ["Staging", "Skip", "Collapse question"]) {
        await model.calls("ask_user", { question: "Where to?", options: ["Staging", "Production"] });
        await expect(embed.button(way)).toBeVisible();
        await expect(embed.card).toBeHidden();
        await expect(embed.message).toBeHidden();
        if (way === "Staging") await hand.scroll(embed.transcript, 300, 300);
        await hand.press(embed.button(way));
        await expect(embed.message).toBeVisible();
        await hand.rest();
        await embed.expectHeight(height);
      }
    });

    test("the panel follows a drag or a wheel on its header, and stays there", async ({
      embed,
      gateway,
      hand,
      isMobile,
      page,
    }) => {
      await gateway.put("job", { markdown: "See [the status](/readyz).", plan: longPlan() });
      await startOpen(page, isMobile);
      const full = await embed.height();
      expect((await boxOf(embed.card)).height).toBeLessThanOrEqual(options.viewport.height / 2);

      await test.step("a drag tracks the pointer both ways, and is no click", async () => {
        const { y } = await boxOf(embed.header);
        await hand.grab(embed.header);
        await hand.move(-200);
        await embed.expectHeight(full - 200);
        await hand.move(80);
        await embed.expectHeight(full - 120);
        await hand.release();
        await hand.rest();
        await embed.expectHeight(full - 120);
        expect((await boxOf(embed.header)).y).toBeCloseTo(y + 120, -0.5);
      });

      await test.step("the body scrolls and its links open as usual", async () => {
        const [tab] = await Promise.all([
          page.context().waitForEvent("page"),
          hand.press(embed.panel.getByRole("link")),
        ]);
        await tab.close();
        await embed.panel.evaluate((panel) => panel.scrollTo({ top: 200 }));
        await hand.scroll(embed.panel, 100);
        expect(await scrollTop(embed.panel)).toBeLessThan(150);
        await embed.expectHeight(full - 120);
      });

      await test.step("a press opens a part-open card fully, and closes one that a gesture opened fully", async () => {
        await hand.press(embed.header);
        await embed.expectHeight(full);
        await hand.drag(embed.header, -full - 20);
        await embed.expectClosed();
        await hand.drag(embed.header, full + 60);
        await embed.expectHeight(full);
        await embed.header.press("Enter");
        await embed.expectClosed();
      });

      // A narrow frame on a desktop has a wheel too.
      await test.step("the wheel", async () => {
        await embed.header.hover();
        await page.mouse.wheel(0, -150);
        await embed.expectHeight(150);
        await embed.header.hover();
        await page.mouse.wheel(0, 60);
        await embed.expectHeight(90);
        await embed.header.press("Space");
        await embed.expectHeight(full);
      });
    });

    test("a partial height outlasts the agent's work, and pauses following", async ({
      embed,
      gateway,
      hand,
      isMobile,
      model,
      page,
    }) => {
      if (!isMobile) await hand.press(embed.header);
      await embed.expectClosed();
      await hand.rest();
      const top = await scrollTop(embed.transcript);
      await hand.drag(embed.header, 240);
      await embed.expectHeight(240);

      await test.step("new output moves neither the card nor the transcript", async () => {
        await gateway.send("job", "Go on");
        await model.calls("progress_card", { markdown: `Half way\n\n${lines(20)}` });
        await model.says("That is all.");
        await expect(embed.transcript).toContainText("That is all.");
        await expect(embed.panel).toContainText("Half way");
        await hand.rest();
        await embed.expectHeight(240);
        expect(await scrollTop(embed.transcript)).toBeCloseTo(top, -1);
        await hand.press(embed.button("Latest"));
        await expect(embed.transcript.getByText("That is all.")).toBeInViewport();
        await embed.expectHeight(240);
      });

      await test.step("it belongs to one session, and yields to a low window", async () => {
        await leaveAndReturn(page, () =>
          isMobile ? embed.expectClosed() : expect.poll(() => embed.height()).toBeGreaterThan(280),
        );
        await embed.expectHeight(240);
        await page.setViewportSize({ ...options.viewport, height: 400 });
        await expect.poll(() => embed.height()).toBeLessThan(200);
        await expect(embed.message).toBeInViewport({ ratio: 1 });
        await page.setViewportSize(options.viewport);
        await embed.expectHeight(240);
      });

      await test.step("scrolling back to the end resumes following", async () => {
        await hand.drag(embed.header, 40);
        await expect(embed.button("Latest")).toBeVisible();
        await hand.scroll(embed.transcript.getByText("Go on"), -200);
        await expect(embed.button("Latest")).toBeHidden();
      });
    });

    test("taking hold of the header forgets the reading, and a pull counts as one reopening", async ({
      embed,
      hand,
      isMobile,
      page,
    }) => {
      await startOpen(page, isMobile);
      await hand.scroll(embed.transcript, 400);
      await hand.drag(embed.header, -60);
      await hand.scroll(embed.transcript, 400);
      await embed.expectOpen();
      await hand.scroll(embed.transcript, 100, 100);
      await embed.expectClosed();

      await hand.grab(embed.header);
      for (const up of [80, -100, 150]) await hand.move(up);
      await hand.release();
      await hand.scroll(embed.transcript, 400, 400);
      await embed.expectOpen();
      await hand.scroll(embed.transcript, 100, 100);
      await embed.expectClosed();
    });
  });
}

test("the panel has moved by the frame that follows the pointer's move", async ({ embed, hand }) => {
  const full = await embed.height();
  await hand.grab(embed.header);
  const heights = await embed.panel.evaluateHandle((panel) => {
    const heights: number[] = [];
    addEventListener("pointermove", () =>
      requestAnimationFrame(() => heights.push(panel.getBoundingClientRect().height)),
    );
    return heights;
  });
  await hand.move(-160);
  await hand.rest();
  expect(new Set(await heights.jsonValue())).toEqual(new Set([40, 80, 120, 160].map((moved) => full - moved)));
});

test.describe("touch", () => {
  test.use(DEVICES.phone);

  test("a swipe with its inertia is one gesture", async ({ embed, hand, page }) => {
    await startOpen(page, true);
    await hand.flick(embed.transcript, -300);
    await hand.rest();
    expect(await embed.fromEnd()).toBeGreaterThan(340);
    await embed.expectOpen();
    await hand.scroll(embed.transcript, 60, 60);
    await embed.expectClosed();
  });
});
