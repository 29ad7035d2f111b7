// The process that the gateway hosts as an ACP agent. The test speaks for it, through the socket that it is given.
import { connect } from "node:net";
import process from "node:process";
import { createInterface } from "node:readline";

const test = connect(String(process.argv[2]));
process.stdin.pipe(test);
for await (const line of createInterface(test)) {
  if (line.startsWith("crash ")) {
    process.stderr.write(line.slice("crash ".length), () => process.exit(3));
  } else {
    process.stdout.write(`${line}\n`);
  }
}
process.stdin.destroy();
