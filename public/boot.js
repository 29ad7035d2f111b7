// Inline in every page: what has to happen before the WASM bundle arrives.
(() => {
  const root = document.documentElement;
  const isEmbed = location.pathname.startsWith("/embed/");

  /** The style sheet needs these before the first paint, so that nothing flashes. */
  function applyPreferences() {
    try {
      /** @type {{ theme?: string, hidesCards?: boolean, collapsesCards?: boolean }} */
      const preferences = JSON.parse(localStorage.getItem("headway.preferences") ?? "{}");
      root.dataset.theme = preferences.theme ?? "System";
      root.toggleAttribute("data-hides-cards", preferences.hidesCards === true);
      root.toggleAttribute("data-collapses-cards", preferences.collapsesCards === true);
    } catch {
      // A browser may deny storage to a framed page; the defaults then apply.
    }
  }

  /** Takes a `#token=` link's token out of the address bar. An embed keeps it in its history entry, for a reload. */
  function takeToken() {
    const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
    if (token) history.replaceState(isEmbed ? { token } : null, "", location.pathname + location.search);
    return token ?? undefined;
  }

  /**
   * A sign-in's key stays with this origin, where its cookie goes to every port. Tabs that sign in
   * at once may store their keys in another order than their cookies, so the last few are kept.
   * @param {string | null | undefined} key
   */
  function keepKey(key) {
    if (!key) return;
    try {
      const earlier = (localStorage.getItem("headway.signInKeys") ?? "").split(" ").filter((it) => it && it !== key);
      localStorage.setItem("headway.signInKeys", [key, ...earlier].slice(0, 8).join(" "));
    } catch {
      // The page will say that it can only read.
    }
  }

  function takeKey() {
    const key = /^#key=([0-9a-f]{64})$/.exec(location.hash)?.[1];
    if (key) history.replaceState(null, "", location.pathname + location.search);
    return key;
  }

  /** @param {string} token */
  function signIn(token) {
    const form = Object.assign(document.createElement("form"), { method: "post", hidden: true });
    form.append(Object.assign(document.createElement("input"), { name: "token", value: token }));
    root.append(form);
    form.submit();
  }

  /**
   * Tries until it works, and says meanwhile that the page is not live.
   * @template T
   * @param {(attempt: number) => Promise<T>} work
   */
  async function persist(work) {
    const notice = Object.assign(document.createElement("p"), {
      textContent: "Reconnecting. This is the last known state.",
    });
    for (let attempt = 0; ; attempt += 1) {
      try {
        const result = await work(attempt);
        notice.remove();
        root.classList.remove("stale");
        return result;
      } catch {
        document.querySelector(".connection")?.append(notice);
        root.classList.add("stale");
        await new Promise((resolve) => setTimeout(resolve, Math.min(500 * 2 ** attempt, 8000)));
      }
    }
  }

  /** @param {string} token */
  async function showEmbed(token) {
    const response = await fetch(location.href, { headers: { Authorization: `Bearer ${token}` } });
    if (!response.ok) throw new Error(response.statusText);
    document.body.innerHTML = await response.text();
    root.classList.remove("awaits-token");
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
   * Disables what cannot work without the bundle, and returns what undoes that. A style may keep a
   * section closed that the server drew open; its button then says so, and waits too.
   */
  function disableControls() {
    const isShown = (/** @type {Element | null} */ element) =>
      element && element.getClientRects().length > 0 && getComputedStyle(element).visibility === "visible";
    const isKeptClosed = (/** @type {Element} */ button) =>
      button.ariaExpanded === "true" &&
      isShown(button) &&
      isShown(document.getElementById(button.getAttribute("aria-controls") ?? "")) === false;
    const all = [...document.querySelectorAll("#root :is(button, select, [type=checkbox], [type=radio]):enabled")];
    const closed = all.filter(isKeptClosed);
    const waiting = [...closed, ...all.filter((it) => !it.matches("[aria-controls][aria-expanded], [method=post] *"))];
    const set = (/** @type {boolean} */ isWaiting) => {
      for (const control of waiting) control.toggleAttribute("disabled", isWaiting);
      for (const button of closed) button.ariaExpanded = String(!isWaiting);
    };
    set(true);
    return () => set(false);
  }

  /** @param {string | undefined} token */
  async function hydrate(token) {
    keepKey(document.getElementById("sign-in-key")?.getAttribute("value"));
    if (token) await persist(() => showEmbed(token));
    document.querySelector(".transcript")?.scrollTo({ top: 2 ** 24 });
    const url = document.getElementById("snapshot")?.dataset.bundle;
    const enableControls = disableControls();
    if (!url) return;
    const bundle = await persist(async (attempt) => {
      // A browser remembers a failed import, so each retry has an address of its own.
      /** @type {{ default: () => Promise<unknown>, hydrate: (token?: string) => void }} */
      const imported = await import(attempt === 0 ? url : `${url}?attempt=${attempt}`);
      await imported.default();
      return imported;
    });
    // Hydration needs the server's markup, so what the user did early is undone and then done for real.
    const fields = [...document.querySelectorAll("textarea, input")].flatMap((field) =>
      (field instanceof HTMLTextAreaElement || field instanceof HTMLInputElement) && field.value !== field.defaultValue
        ? [{ field, value: field.value }]
        : [],
    );
    removeEventListener("click", toggleEarly);
    toggled.forEach(flip);
    enableControls();
    bundle.hydrate(token);
    // Stored preferences apply in effects, which run first.
    await Promise.resolve();
    for (const button of toggled) button.click();
    for (const { field, value } of fields) Object.assign(field, { value }).dispatchEvent(new Event("input"));
  }

  applyPreferences();
  keepKey(takeKey());
  addEventListener("hashchange", () => {
    const token = takeToken();
    if (token && isEmbed) location.reload();
    else if (token) signIn(token);
  });
  const linkToken = takeToken();
  if (linkToken && !isEmbed) return signIn(linkToken);
  /** @type {string | undefined} */
  const embedToken = isEmbed ? history.state?.token : undefined;
  root.classList.toggle("awaits-token", embedToken !== undefined);
  addEventListener("click", toggleEarly);
  addEventListener("DOMContentLoaded", () => void hydrate(embedToken).then(() => (root.dataset.ready = "")));
})();
