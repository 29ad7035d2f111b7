import { createDecipheriv, createECDH, createPublicKey, hkdfSync, randomBytes, verify, type ECDH } from "node:crypto";
import { Refusal } from "../http.ts";
import { AlertService, type Post } from "./service.ts";

const URGENCIES = ["very-low", "low", "normal", "high"];
const DAY_SECONDS = 24 * 60 * 60;

/** What `PushSubscription.toJSON()` gives. */
export interface Subscription {
  endpoint: string;
  expirationTime: null;
  keys: { p256dh: string; auth: string };
}

export interface Alert {
  event: "needs_you" | "failed" | "done" | "summary" | "test";
  title: string;
  text: string;
  path: string;
  tag: string;
}

export interface Delivery {
  alert: Alert;
  ttl: number;
  urgency: string;
  topic?: string;
}

interface Browser {
  keys: ECDH;
  auth: Buffer;
  vapidKey: Buffer;
  isSubscribed: boolean;
  deliveries: Delivery[];
}

const refusal = (status: number, reason: string) => new Refusal(reason, { status, body: { reason } });

/** A push service and the browsers behind it. It refuses what a browser would drop unseen, so that a test sees why. */
export class PushService extends AlertService {
  readonly #browsers = new Map<string, Browser>();

  subscribe(vapidPublicKey: string): Subscription {
    const [keys, auth, vapidKey] = [createECDH("prime256v1"), randomBytes(16), decode(vapidPublicKey)];
    // As `PushManager.subscribe` does, this throws unless the key is a point on the curve.
    publicKey(vapidKey);
    const p256dh = keys.generateKeys("base64url");
    const endpoint = `${this.origin}/push/${randomBytes(24).toString("base64url")}`;
    this.#browsers.set(endpoint, { keys, auth, vapidKey, isSubscribed: true, deliveries: [] });
    return { endpoint, expirationTime: null, keys: { p256dh, auth: auth.toString("base64url") } };
  }

  unsubscribe({ endpoint }: Subscription) {
    this.#browser(endpoint).isSubscribed = false;
  }

  /** Oldest first. */
  deliveries({ endpoint }: Subscription) {
    return [...this.#browser(endpoint).deliveries];
  }

  alerts(subscription: Subscription) {
    return this.deliveries(subscription).map(({ alert }) => alert);
  }

  protected accept({ method, url, headers, body }: Post) {
    const browser = this.#browser(url.href);
    if (!browser.isSubscribed) throw refusal(410, "the subscription is gone");
    if (method !== "POST") throw refusal(405, "a push is a POST");
    checkVapid(headers.authorization, browser.vapidKey, this.origin);
    const options = readOptions(headers);
    // RFC 8030, 7.2.
    if (body.length > 4096) throw refusal(413, "the body is over 4096 bytes");
    // RFC 8291, 4.
    if (headers["content-encoding"] !== "aes128gcm") throw refusal(400, "Content-Encoding is not aes128gcm");
    const alert = JSON.parse(decrypt(body, browser.keys, browser.auth).toString()) as Alert;
    const count = browser.deliveries.push({ alert, ...options });
    return { status: 201, headers: { location: `${url.href}/${count}`, ttl: String(options.ttl) } };
  }

  /** RFC 8030, 8.4. */
  protected tooManyRequests(seconds: number) {
    return { status: 429, headers: { "retry-after": String(seconds) } };
  }

  #browser(endpoint: string) {
    const browser = this.#browsers.get(endpoint);
    if (!browser) throw refusal(404, "there is no such subscription");
    return browser;
  }
}

/** RFC 8030, 5.2 to 5.4. */
function readOptions(headers: Post["headers"]) {
  const { ttl = "", urgency = "normal", topic } = headers as Record<string, string | undefined>;
  if (!/^\d+$/.test(ttl)) throw refusal(400, "TTL is missing or not a number of seconds");
  if (!URGENCIES.includes(urgency)) throw refusal(400, "Urgency is unknown");
  // Apple also decodes a topic, which rules out some lengths.
  if (topic !== undefined && (!/^[\w-]{1,32}$/.test(topic) || topic.length % 4 === 1)) {
    throw refusal(400, "Topic is not base64url of at most 32 characters");
  }
  return { ttl: Number(ttl), urgency, topic };
}

/** RFC 8292, 2 to 4.2. */
function checkVapid(authorization: string | undefined, vapidKey: Buffer, origin: string) {
  const parameters = /^vapid +(.*)$/i.exec(authorization ?? "")?.[1] ?? "";
  const [token, key] = ["t", "k"].map((name) => new RegExp(`(?:^|, *)${name}=([^, ]+)`).exec(parameters)?.[1]);
  if (!token || !key) throw refusal(401, "Authorization is not vapid with t and k");
  if (key !== vapidKey.toString("base64url")) throw refusal(403, "k is not the subscription's key");

  const [, header, claims, signature] = /^([\w-]+)\.([\w-]+)\.([\w-]+)$/.exec(token) ?? [];
  if (!header || !claims || !signature) throw refusal(403, "t is not a JWT");
  const signer = { key: publicKey(vapidKey), dsaEncoding: "ieee-p1363" } as const;
  if (!verify("sha256", Buffer.from(`${header}.${claims}`), signer, decode(signature))) {
    throw refusal(403, "the signature is wrong");
  }
  const read = (part: string) => JSON.parse(decode(part).toString()) as Record<string, unknown>;
  if (read(header).alg !== "ES256") throw refusal(403, "alg is not ES256");

  const [{ aud, exp, sub }, now] = [read(claims), Date.now() / 1000];
  if (aud !== origin) throw refusal(403, "aud is not the endpoint's origin");
  if (typeof exp !== "number" || exp <= now || exp > now + DAY_SECONDS) {
    throw refusal(403, "exp is not within the next 24 hours");
  }
  if (!isContact(sub)) throw refusal(403, "sub is not a mailto: or https: address with a public name");
}

/** The RFC leaves `sub` optional. Apple needs it, and its users report a 403 for names that cannot be public. */
function isContact(sub: unknown) {
  const host = /^(?:mailto:[^@\s]+@|https:\/\/)([\w.-]+)(?:[:/]\S*)?$/.exec(String(sub))?.[1];
  return host !== undefined && host.includes(".") && !/\.(invalid|local|localhost)$/.test(host);
}

/** RFC 8291, 3.4 and 4: one record of RFC 8188, with the sender's public key as its key id. */
export function decrypt(body: Buffer, keys: ECDH, auth: Buffer) {
  const [salt, sender, record] = [body.subarray(0, 16), body.subarray(21, 86), body.subarray(86)];
  if (body[20] !== 65 || sender[0] !== 4) throw refusal(400, "the key id is not an uncompressed point");
  if (record.length < 17 || record.length > body.readUInt32BE(16)) throw refusal(400, "the body is not one record");

  const derive = (secret: Buffer, salt: Buffer, info: Buffer | string, length: number) =>
    Buffer.from(hkdfSync("sha256", secret, salt, info, length));
  const info = Buffer.concat([Buffer.from("WebPush: info\0"), keys.getPublicKey(), sender]);
  const secret = derive(keys.computeSecret(sender), auth, info, 32);
  const key = derive(secret, salt, "Content-Encoding: aes128gcm\0", 16);
  const nonce = derive(secret, salt, "Content-Encoding: nonce\0", 12);

  const decipher = createDecipheriv("aes-128-gcm", key, nonce).setAuthTag(record.subarray(-16));
  const padded = Buffer.concat([decipher.update(record.subarray(0, -16)), decipher.final()]);
  const end = padded.findLastIndex((byte) => byte !== 0);
  if (padded[end] !== 2) throw refusal(400, "the padding's delimiter is not 2");
  return padded.subarray(0, end);
}

function publicKey(point: Buffer) {
  if (point.length !== 65 || point[0] !== 4) throw new Error("A VAPID key is an uncompressed P-256 point.");
  const [x, y] = [point.toString("base64url", 1, 33), point.toString("base64url", 33)];
  return createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
}

/** Node's own decoder would forgive padding and the other alphabet. */
function decode(text: string) {
  if (!/^[\w-]+$/.test(text)) throw new Error(`This is not unpadded base64url: ${text}`);
  return Buffer.from(text, "base64url");
}
