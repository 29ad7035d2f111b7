// Shows pushed alerts. It caches nothing, and has no fetch handler for navigations to wait on.
const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

worker.addEventListener("install", () => void worker.skipWaiting());
// A worker may navigate only the windows that it controls.
worker.addEventListener("activate", (event) => event.waitUntil(worker.clients.claim()));
worker.addEventListener("push", (event) => event.waitUntil(show(readAlert(event.data))));
worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(visit(ownUrl(event.notification.data)));
});

/** @typedef {{ title?: string, text?: string, path?: string, tag?: string }} Alert */

/**
 * Safari ends a subscription whose pushes show nothing, so an unreadable one is an empty alert.
 * @param {PushMessageData | null} data
 * @returns {Alert}
 */
function readAlert(data) {
  try {
    return data?.json() ?? {};
  } catch {
    return {};
  }
}

/** @param {Alert} alert */
function show({ title, text, path, tag }) {
  // Without `renotify`, an alert that replaces another arrives in silence.
  const options = { body: text ?? "", tag: tag ?? "", renotify: Boolean(tag), icon: "/icon-192.png", data: path };
  return worker.registration.showNotification(title || "Headway", options);
}

/**
 * The overview stands in for a path that leads anywhere else.
 * @param {unknown} path
 */
function ownUrl(path) {
  try {
    const url = new URL(typeof path === "string" ? path : "/", location.origin);
    return url.href.startsWith(`${location.origin}/`) ? url.href : "/";
  } catch {
    return "/";
  }
}

/** @param {string} url */
async function visit(url) {
  const windows = (await worker.clients.matchAll({ type: "window" })).filter(
    (client) => client.frameType !== "nested" && !new URL(client.url).pathname.startsWith("/embed/"),
  );
  // The window that was focused last comes first.
  const chosen = windows.find((client) => client.url === url) ?? windows[0];
  try {
    if (chosen) return await (await chosen.focus()).navigate(url);
  } catch {
    // It has closed meanwhile, or the browser will not steer it.
  }
  return worker.clients.openWindow(url);
}
