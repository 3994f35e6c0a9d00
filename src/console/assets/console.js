// Keeps a page up to date, and puts its times in the reader's zone. Every form works without it.
//
// A page marks the parts that may change with an id and `data-live`. This asks for the page again,
// which the server answers once it differs, and swaps in the parts that did.

const RETRY_MILLISECONDS = 3000;

/** Longer than the server holds a request. */
const SILENCE_MILLISECONDS = 40_000;

const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/**
 * Each live part as the server last sent it, by id.
 * @type {Map<string, string>}
 */
const served = new Map();

/** @param {Document} page */
function liveParts(page) {
  return /** @type {NodeListOf<HTMLElement>} */ (page.querySelectorAll("[data-live]"));
}

/** @param {ParentNode} part */
function localiseTimes(part) {
  for (const time of part.querySelectorAll("time")) {
    time.title = time.dateTime;
    time.textContent = localTime.format(new Date(time.dateTime));
  }
}

/**
 * @param {string} selector
 * @param {boolean} isShown
 */
function show(selector, isShown) {
  document.querySelector(selector)?.toggleAttribute("hidden", !isShown);
}

/**
 * @param {HTMLElement} part
 * @param {HTMLElement} fresh
 */
function update(part, fresh) {
  if (served.get(part.id) === fresh.outerHTML) return;
  if (fresh.dataset.digest && part.querySelector("form")) {
    // An action must never change under a finger that is on its way to Approve.
    const isOutdated = fresh.dataset.digest !== part.dataset.digest;
    show("#outdated", isOutdated);
    if (isOutdated || part.hasAttribute("data-touched")) return;
  }
  served.set(part.id, fresh.outerHTML);
  const focused = part.contains(document.activeElement) ? document.activeElement?.id : undefined;
  localiseTimes(fresh);
  // The element itself stays, so that a screen reader goes on listening to it.
  part.replaceChildren(...fresh.childNodes);
  Object.assign(part.dataset, fresh.dataset);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/**
 * Waits for the page to differ from `version`, and shows it.
 * @param {string} version
 * @param {AbortSignal} signal
 * @returns {Promise<string>} the version that is now shown
 */
async function catchUp(version, signal) {
  const reply = await fetch(location.pathname, { headers: { "If-None-Match": version }, signal });
  if (reply.status === 304) return version;
  // The session has ended, or the gate is no longer this reader's to see.
  if (reply.status === 401 || reply.status === 404) location.replace(location.pathname);
  const latest = reply.headers.get("ETag");
  if (!reply.ok || !latest) throw new Error(`signoff answered ${reply.status}`);

  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  document.title = page.title;
  for (const fresh of liveParts(page)) {
    const part = document.getElementById(fresh.id);
    if (part) update(part, fresh);
  }
  return latest;
}

/** A hidden tab holds no request, since a browser allows only a few to one server. */
async function follow() {
  const unknown = '""';
  let version = unknown;
  let hidden = new AbortController();
  document.addEventListener("visibilitychange", () => hidden.abort());
  for (;;) {
    if (document.hidden) {
      await new Promise((shown) => document.addEventListener("visibilitychange", shown, { once: true }));
    }
    hidden = new AbortController();
    try {
      version = await catchUp(version, AbortSignal.any([hidden.signal, AbortSignal.timeout(SILENCE_MILLISECONDS)]));
      show("#offline", false);
    } catch {
      if (hidden.signal.aborted) continue;
      show("#offline", true);
      version = unknown;
      await new Promise((rested) => setTimeout(rested, RETRY_MILLISECONDS));
    }
  }
}

/** @param {Element} box */
function isEdited(box) {
  if (box instanceof HTMLSelectElement) return !box.selectedOptions[0]?.defaultSelected;
  return (box instanceof HTMLInputElement || box instanceof HTMLTextAreaElement) && box.value !== box.defaultValue;
}

document.addEventListener("input", ({ target }) => {
  if (target instanceof Element) target.closest("[data-live]")?.setAttribute("data-touched", "");
  show("#agree span", [...document.querySelectorAll("#edits [name]")].some(isEdited));
});

// A double click would send a form twice, and show only the second one's refusal.
document.addEventListener("click", (click) => {
  if (click.detail > 1 && click.target instanceof Element && click.target.closest("button")) click.preventDefault();
});

for (const part of liveParts(document)) served.set(part.id, part.outerHTML);
localiseTimes(document);
if (served.size > 0) await follow();

export {};
