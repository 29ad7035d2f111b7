// Inline in every page: what has to happen before the WASM bundle arrives.
(() => {
  const root = document.documentElement;

  /** Trades a `#token=` link for the sign-in cookie, and takes it out of the address bar. */
  function signInFromLink() {
    const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
    if (!token) return false;
    history.replaceState(null, "", location.pathname + location.search);
    const form = Object.assign(document.createElement("form"), { method: "post", hidden: true });
    form.append(Object.assign(document.createElement("input"), { name: "token", value: token }));
    root.append(form);
    form.submit();
    return true;
  }

  /** @type {Set<HTMLElement>} Disclosure buttons that were toggled before hydration. */
  const toggled = new Set();

  /** @param {HTMLElement} button */
  function flip(button) {
    const wasOpen = button.ariaExpanded === "true";
    button.ariaExpanded = String(!wasOpen);
    document.getElementById(button.getAttribute("aria-controls") ?? "")?.toggleAttribute("hidden", wasOpen);
  }

  /** @param {MouseEvent} click */
  function toggleEarly({ target }) {
    const button = target instanceof Element ? target.closest("[aria-controls][aria-expanded]") : null;
    if (!(button instanceof HTMLElement)) return;
    flip(button);
    if (!toggled.delete(button)) toggled.add(button);
  }

  /**
   * Until the bundle arrives the page says that it is not live, and keeps trying.
   * @param {string} url
   */
  async function load(url) {
    const notice = Object.assign(document.createElement("p"), { textContent: "Reconnecting. This is the last known state." });
    for (let attempt = 0; ; attempt += 1) {
      try {
        // A browser remembers a failed import, so each retry has an address of its own.
        /** @type {unknown} */
        const imported = await import(attempt === 0 ? url : `${url}?attempt=${String(attempt)}`);
        const bundle = /** @type {{ default: () => Promise<unknown>, hydrate: () => void }} */ (imported);
        await bundle.default();
        notice.remove();
        root.classList.remove("stale");
        return bundle;
      } catch {
        document.querySelector(".connection")?.append(notice);
        root.classList.add("stale");
        await new Promise((resolve) => setTimeout(resolve, Math.min(500 * 2 ** attempt, 8000)));
      }
    }
  }

  async function hydrate() {
    const url = document.getElementById("snapshot")?.dataset.bundle;
    if (!url) return;
    const bundle = await load(url);
    // Hydration needs the server's markup, so early toggles are undone and then made for real.
    removeEventListener("click", toggleEarly);
    toggled.forEach(flip);
    bundle.hydrate();
    for (const button of toggled) button.click();
  }

  addEventListener("hashchange", signInFromLink);
  if (signInFromLink()) return;
  addEventListener("click", toggleEarly);
  addEventListener("DOMContentLoaded", () => void hydrate().then(() => (root.dataset.ready = "")));
})();
