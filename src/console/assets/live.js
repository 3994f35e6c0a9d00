// Keeps a page up to date.
//
// A page marks the parts that may change with an id and `data-live`. This asks for the page again,
// which the server answers once it differs, and swaps in the parts that did.

import { boxesIn, keyOf, putBack, typedIn } from "./drafts.js";
import { localiseTimes } from "./local.js";
import { drawAgain } from "./tabs.js";

const RETRY_MILLISECONDS = 3000;

/** Longer than the server holds a request. */
const SILENCE_MILLISECONDS = 40_000;

/**
 * Each live part as the server last sent it, by id.
 * @type {Map<string, string>}
 */
const served = new Map();

/** @param {Document} page */
function liveParts(page) {
  return /** @type {NodeListOf<HTMLElement>} */ (page.querySelectorAll("[data-live]"));
}

/** Call it before anything changes the page. */
export function rememberParts() {
  for (const part of liveParts(document)) served.set(part.id, part.outerHTML);
}

/**
 * @param {string} selector
 * @param {boolean} isShown
 */
export function show(selector, isShown) {
  document.querySelector(selector)?.toggleAttribute("hidden", !isShown);
}

/**
 * Notes how the reader has left a part.
 * @param {HTMLElement} part
 * @returns {() => void} what leaves its new content the same way
 */
function bookmark(part) {
  const typed = typedIn(part);
  const folds = [...part.querySelectorAll("details")].map(({ id, open }) => ({ id, open }));
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  const box = boxesIn(part).find((one) => one === focused);
  return () => {
    putBack(part, typed);
    for (const { id, open } of folds) document.getElementById(id)?.toggleAttribute("open", open);
    const sameBox = box && boxesIn(part).find((one) => keyOf(one) === keyOf(box));
    (sameBox ?? document.getElementById(focused?.id ?? ""))?.focus({ preventScroll: true });
    if (box && sameBox && "selectionStart" in box && "selectionStart" in sameBox && box.selectionStart !== null) {
      sameBox.setSelectionRange(box.selectionStart, box.selectionEnd);
    }
  };
}

function dropRefusals() {
  for (const message of document.querySelectorAll(".fault, .refusal")) message.remove();
  for (const box of document.querySelectorAll("[aria-invalid]")) {
    box.removeAttribute("aria-invalid");
    box.removeAttribute("aria-describedby");
  }
}

/**
 * @param {HTMLElement} part
 * @param {HTMLElement} fresh
 */
function update(part, fresh) {
  if (fresh.dataset.about !== part.dataset.about) dropRefusals();
  if (part.dataset.digest) {
    // An action must never change under a finger that is on its way to Approve.
    const couldBeApproved = document.querySelector("#agree, #reject, #break-glass") !== null;
    const isOutdated = couldBeApproved && Boolean(fresh.dataset.digest) && fresh.dataset.digest !== part.dataset.digest;
    show("#outdated", isOutdated);
    if (isOutdated) return;
  }
  if (served.get(part.id) === fresh.outerHTML || part.querySelector(".fault")) return;
  served.set(part.id, fresh.outerHTML);
  const restore = bookmark(part);
  localiseTimes(fresh);
  // The element itself stays, so that a screen reader goes on listening to it.
  part.replaceChildren(...fresh.childNodes);
  Object.assign(part.dataset, fresh.dataset);
  restore();
}

/**
 * Waits for the page to differ from `version`, and shows it.
 * @param {string} version
 * @param {AbortSignal} signal
 * @returns {Promise<string>} the version that is now shown
 */
async function catchUp(version, signal) {
  const reply = await fetch(location.href, { headers: { "If-None-Match": version }, signal });
  if (reply.status === 304) return version;
  // The session has ended, or the gate is no longer this reader's to see.
  if (reply.status === 401 || reply.status === 404) drawAgain();
  const latest = reply.headers.get("ETag");
  if (!reply.ok || !latest) throw new Error(`signoff answered ${reply.status}`);

  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (page.body.dataset.session !== document.body.dataset.session) {
    drawAgain();
    return latest;
  }
  document.title = page.title;
  for (const fresh of liveParts(page)) {
    const part = document.getElementById(fresh.id);
    if (part) update(part, fresh);
  }
  return latest;
}

/**
 * A hidden tab holds no request, since a browser allows only a few to one server.
 * @param {() => void} afterEachUpdate
 */
export async function follow(afterEachUpdate) {
  if (served.size === 0) return;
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
      afterEachUpdate();
      show("#offline", false);
    } catch {
      if (hidden.signal.aborted) continue;
      show("#offline", true);
      version = unknown;
      await new Promise((rested) => setTimeout(rested, RETRY_MILLISECONDS));
    }
  }
}
