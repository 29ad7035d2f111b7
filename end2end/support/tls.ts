import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { connect, type AddressInfo } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";
import { promisify } from "node:util";

/** Puts TLS in front of a plain server on loopback, with a new certificate that nobody trusts yet. */
export async function tlsInFrontOf(plainUrl: string, folder: string) {
  const [key, certificate] = [join(folder, "key.pem"), join(folder, "certificate.pem")];
  await promisify(execFile)("openssl", [
    ..."req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test".split(" "),
    ..."-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE".split(" "),
    ...["-keyout", key, "-out", certificate],
  ]);
  const url = new URL(plainUrl);
  const plainPort = Number(url.port);
  const server = createServer({ key: await readFile(key), cert: await readFile(certificate) }, (socket) =>
    pipeline(socket, connect(plainPort, "127.0.0.1"), socket, () => socket.destroy()),
  );
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  url.protocol = "https:";
  url.port = String((server.address() as AddressInfo).port);
  return { url: url.href, certificate };
}
