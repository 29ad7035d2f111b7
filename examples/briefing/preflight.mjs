// Fails before any work is done if something that the briefing needs is missing.
// The sample needs next to nothing, so most checks apply only once their argument is given.
import { execFileSync } from "node:child_process";
import { feed, keyFile, readKey, request } from "./feed.mjs";

const { LOBSTER_ARG_BROWSER: browser, LOBSTER_ARG_ALERT_CHANNEL: alertChannel, LOBSTER_ARG_MODEL: model } = process.env;

/** @type {string[]} */
const checked = [];

/**
 * The message is the same each time, because a new text would be a new cause to alert.
 * @param {string} name
 * @param {string} fault
 * @param {() => unknown} holds
 */
async function check(name, fault, holds) {
  if (
    !(await Promise.resolve()
      .then(holds)
      .catch(() => false))
  ) {
    console.error(`${name}: ${fault}`);
    process.exit(1);
  }
  checked.push(name);
}

/**
 * @param {string} program
 * @param {string[]} args
 */
const run = (program, ...args) => execFileSync(program, args, { stdio: "pipe" });

await check("tools", "Node.js 20 or later is needed", () => parseInt(process.versions.node) >= 20);

if (browser) await check("browser", `${browser} does not start`, () => run(browser, "--version"));

if (keyFile) await check("credentials", `${keyFile} holds no key`, readKey);

if (feed) {
  const status = (await request(feed, "HEAD").catch(() => undefined))?.status;
  await check("network", `${feed} cannot be reached`, () => status);
  await check("access", `${feed} refuses the key`, () => status !== 401 && status !== 403);
  await check("quota", `${feed} allows no more requests for now`, () => status !== 429);
}

if (alertChannel) {
  await check("gateway", "`headway call health` fails in a login shell", () => run("headway", "call", "health"));
  const { channels } = JSON.parse(run("headway", "call", "health").toString());
  await check(
    "failure route",
    `${alertChannel} is not set up, or its last call failed`,
    () => channels[alertChannel]?.ok,
  );
}

console.log(JSON.stringify({ checked, hasModel: Boolean(model) }));
