import { expectChat, follow, inEach } from "../support/channels/chats.ts";
import { test } from "../support/channels/test.ts";
import { expect } from "../support/test.ts";
import { doing, done, todo } from "../support/wire.ts";

const PLAN = [done("Compile"), doing("Test"), todo("Package")];
const AWKWARD = [
  "Run `make` if a<b",
  "R&D &amp; _x_ *y*",
  "Tell @everyone and @ada_l",
  "<!channel> <@123> <b>z</b>",
  "[a](https://example.org)",
];

test("a plan reads as a count and a checklist, and a long one shows what comes next", async ({
  gateway,
  services,
  telegram,
  slack,
  discord,
}) => {
  await gateway.report("build", "running");
  await gateway.put("build", { plan: PLAN, markdown: "Left out" });
  await gateway.createSession("long", "Long", {
    plan: Array.from({ length: 12 }, (_, n) => (n < 2 ? done : n === 2 ? doing : todo)(`S${n}`)),
  });

  await inEach(services, (service) => follow(gateway, "build", service, "1"));
  await follow(gateway, "long", slack, "2");

  await expectChat(telegram, "1", "build · Working\n1/3 complete\n[x] Compile\n[ ] Test (in progress)\n[ ] Package");
  expect(telegram.messages("1")[0]?.styled).toContain("Test");
  await inEach([slack, discord], (service) =>
    expectChat(service, "1", "build · Working\n1/3 complete\n✅ Compile\n▸ Test\n▢ Package"),
  );
  await expectChat(
    slack,
    "2",
    /2\/12 complete\n▸ S2.*\n▢ S3\n▢ S4\n▢ S5\n▢ S6\n▢ S7\n▢ S8\n2\/12 done · 5 more not shown$/,
  );
});

test("a note shows its words, or that it has none", async ({ gateway, services }) => {
  const notes = [
    { chat: "1", markdown: "**Waiting** for review", shown: /\nWaiting for review$/ },
    { chat: "2", markdown: '<progress aria-label="Files" value="1" max="2"></progress>', shown: /\nProgress updated$/ },
    {
      chat: "3",
      markdown: "# See\n\n[the <b>log</b>](https://example.org)<script>x()</script>",
      shown: /\nSee the log$/,
    },
  ];

  await inEach(notes, async ({ chat, markdown, shown }) => {
    await gateway.createSession(`note${chat}`, `Note ${chat}`, { markdown });
    await inEach(services, async (service) => {
      await follow(gateway, `note${chat}`, service, chat);
      await expectChat(service, chat, shown);
    });
  });
});

for (const name of ["telegram", "slack", "discord"]) {
  test(`on ${name}, steps appear once, as typed, and ping no one, also after an edit`, async ({
    gateway,
    services,
  }) => {
    const service = services.find((service) => service.name === name)!;
    await gateway.createSession("build", "@everyone's _build_");
    await follow(gateway, "build", service, "1");

    for (const [mark, count] of [
      [todo, /0\/5/],
      [done, /5\/5/],
    ] as const) {
      await gateway.put("build", { plan: AWKWARD.map(mark) });

      await expectChat(service, "1", count);
      const { text, pings } = service.messages("1")[0]!;
      const [title, , ...steps] = text.split("\n");
      expect(title).toMatch(/^@everyone's _build_ · /);
      expect(steps.map((step) => step.replace(/^(\[.\]|✅|▢) /, ""))).toEqual(AWKWARD);
      expect(pings).toEqual([]);
    }
  });
}

for (const name of ["telegram", "discord"]) {
  test(`on ${name}, a URL stays a link to where it led`, async ({ gateway, services }) => {
    const service = services.find((service) => service.name === name)!;
    const links = ["https://example.org/a_b_c?d=~e", "https://example.org/@scope/_f_"];
    const step = `See ${links[0]}, _then_ (${links[1]}) and mail ada@example.org, not /@ada_l`;
    await gateway.createSession("build", "Build", { plan: [todo(step)] });

    await follow(gateway, "build", service, "1");

    await expectChat(service, "1", /0\/1/);
    const message = service.messages("1")[0]!;
    expect(message.text).toContain(step);
    expect(message.links).toEqual(name === "telegram" ? [...links, "ada@example.org"] : links);
    expect(message.pings).toEqual([]);
  });
}

test.describe("with room for long plans", () => {
  const room = "streaming.progress = { maxLines = 10, maxLineChars = 500 }";
  test.use({ config: ({ services }, use) => use(services.map((service) => service.config(room)).join("")) });

  test("1,500 Chinese characters fit Slack's bytes, and escaping counts towards each limit", async ({
    gateway,
    slack,
    services,
  }) => {
    await gateway.createSession("wide", "Wide", { markdown: "Starting" });
    await follow(gateway, "wide", slack, "1");
    await expectChat(slack, "1", /Starting/);

    await gateway.put("wide", { plan: Array.from({ length: 10 }, () => todo("长".repeat(150))) });
    await gateway.createSession("escaped", "Escaped", {
      plan: Array.from({ length: 10 }, () => todo("<_".repeat(250))),
    });
    await inEach(services, (service) => follow(gateway, "escaped", service, "2"));

    await expectChat(slack, "1", /complete(\n▢ 长{100,}…){10}$/);
    expect(slack.outcomes("1")).toEqual(["send ok", "edit ok"]);
    await inEach(services, (service) => expectChat(service, "2", /complete(\n(\[ \]|▢) [<_]+…){10}$/));
  });
});

test.describe("with rich messages", () => {
  test.use({ telegramConfig: "richMessages = true" });

  test("Telegram shows native checkboxes, and edits them", async ({ gateway, telegram }) => {
    await gateway.report("build", "running");
    await gateway.put("build", { plan: PLAN });
    await follow(gateway, "build", telegram, "1");
    await expectChat(telegram, "1", "build · Working\n1/3 complete\n☑ Compile\n☐ Test (in progress)\n☐ Package");

    await gateway.put("build", { plan: AWKWARD.map(done) });

    await expectChat(
      telegram,
      "1",
      ["build · Working", "5/5 complete", ...AWKWARD.map((step) => `☑ ${step}`)].join("\n"),
    );
    expect(telegram.history("1")).toMatchObject([{ pings: [] }]);
  });
});
