// Stands for a coding agent's process. It runs each hook that the test posts to it, and answers with the outcome.
import { spawnSync } from "node:child_process";
import { createServer } from "node:http";
import process from "node:process";
import { json } from "node:stream/consumers";

const server = createServer(async (request, response) => {
  const { args, input } = /** @type {{ args: string[], input: string }} */ (await json(request));
  const { status, stdout, stderr } = spawnSync(String(process.argv[2]), args, { input, encoding: "utf8" });
  response.setHeader("connection", "close").end(JSON.stringify({ code: status, stdout, stderr }));
});
server.listen(0, "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  process.stdout.write(`http://127.0.0.1:${port}\n`);
});
