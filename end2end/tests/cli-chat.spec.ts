import { test } from "../support/model.ts";
import { expect, expectOneLineError } from "../support/test.ts";
import { done } from "../support/wire.ts";

test("the reply goes to stdout as it is written, and the card to stderr", async ({ gateway, model }) => {
  const chat = gateway.cli(["chat", "--session", "release", "Ship", "it"]);
  const request = await model.next();
  expect(request.lastMessage).toContain("Ship it");

  request.calls("progress_card", { plan: [done("Compile"), done("Publish")] });
  const reply = (await model.next()).streams("Version 2 ");
  await chat.printed(/Version 2/);
  reply.says("is out.");

  const { code, stdout, stderr } = await chat.exited;
  expect({ code, stdout }).toEqual({ code: 0, stdout: "Version 2 is out.\n" });
  expect(stderr).toMatch(/Compile[^]*Publish/);
});

test("a model's error is exit 1, with its cause", async ({ gateway, model }) => {
  const chat = gateway.cli(["chat", "Hello"]);

  (await model.next()).fails("Your credit is used up");

  expectOneLineError(await chat.exited, "Your credit is used up");
  expect(chat.stdout).toBe("");
});
