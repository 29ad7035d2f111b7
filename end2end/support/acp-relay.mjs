// The process that the gateway hosts as an ACP agent. The test speaks for it, through the socket that it is given.
import { Buffer } from "node:buffer";
import { connect } from "node:net";
import process from "node:process";
import { createInterface } from "node:readline";

const test = connect(String(process.argv[2]));
test.write(`${JSON.stringify({ skipsKnownServers: process.env.DISABLE_MCP_CONFIG_FILTERING !== "true" })}\n`);
process.stdin.pipe(test);
for await (const line of createInterface(test)) {
  if (line.startsWith("crash ")) {
    process.stderr.write(line.slice("crash ".length), () => process.exit(3));
  } else {
    // A pipe may deliver a line in pieces, and cut inside a character.
    const bytes = Buffer.from(`${line}\n`);
    const cut = bytes.findIndex((byte) => byte > 127) + 1 || bytes.length >> 1;
    await new Promise((resolve) => process.stdout.write(bytes.subarray(0, cut), resolve));
    process.stdout.write(bytes.subarray(cut));
  }
}
process.stdin.destroy();
