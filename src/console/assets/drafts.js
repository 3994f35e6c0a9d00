// Keeps what is typed in a form until the server has it: through a visit to another page, a reload, an update or a
// lost connection. Drafts stay in their tab, and go when it closes or their writer signs out.

/**
 * @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Box
 * @typedef {{ key: string, label: string, value: string | boolean }} Entry
 */

const SERVER = `signoff draft ${new URL(".", location.href).pathname} `;
const OWN = `${SERVER}${document.body.dataset.person} `;
/** Holds the key of the draft that was last on its way to the server. */
const SENT = `${SERVER}sent`;

/** @param {ParentNode} part */
export function boxesIn(part) {
  const boxes = part.querySelectorAll("textarea[name], select[name], input[name]:not([type=hidden])");
  return /** @type {Box[]} */ ([...boxes]);
}

/**
 * @param {Box} box
 * @returns {box is HTMLInputElement & { type: "checkbox" | "radio" }}
 */
function isChoice(box) {
  return box.type === "checkbox" || box.type === "radio";
}

/** @param {Box} box */
export function keyOf(box) {
  return isChoice(box) ? `${box.name}=${box.value}` : box.name;
}

/**
 * In a form that has come back, `data-was` is what the box held before anything was typed.
 * @param {Box} box
 */
export function isChanged(box) {
  const { was } = box.dataset;
  if (isChoice(box)) return box.checked !== (was === undefined && box.defaultChecked);
  if (was !== undefined) return box.value !== was;
  if (!(box instanceof HTMLSelectElement)) return box.value !== box.defaultValue;
  return box.selectedIndex !== Math.max([...box.options].findIndex((option) => option.defaultSelected), 0);
}

/**
 * @param {ParentNode} part
 * @returns {Entry[]}
 */
export function typedIn(part) {
  return boxesIn(part)
    .filter(isChanged)
    .map((box) => ({
      key: keyOf(box),
      label: box.closest("label")?.querySelector("span")?.textContent ?? box.name,
      value: isChoice(box) ? box.checked : box.value,
    }));
}

/**
 * Text whose box has gone is shown where it can be copied from.
 * @param {ParentNode} part
 * @param {Entry[]} entries
 */
export function putBack(part, entries) {
  const boxes = new Map(boxesIn(part).map((box) => [keyOf(box), box]));
  for (const { key, label, value } of entries) {
    const box = boxes.get(key);
    if (box && isChoice(box)) box.checked = value === true;
    else if (box) box.value = String(value);
    else if (typeof value === "string" && value.trim()) showUnsent(label, value);
    box?.closest("details")?.setAttribute("open", "");
  }
}

/**
 * @param {string} name
 * @param {string} text
 */
function showUnsent(name, text) {
  const label = document.createElement("label");
  label.append(name, Object.assign(document.createElement("textarea"), { readOnly: true, value: text }));
  document.getElementById("unsent")?.append(label);
  document.getElementById("unsent")?.removeAttribute("hidden");
}

/**
 * @param {HTMLFormElement} form
 * @returns {Entry[]}
 */
function unsentIn(form) {
  const boxes = /** @type {NodeListOf<HTMLTextAreaElement>} */ (form.querySelectorAll("#unsent textarea"));
  return [...boxes].map((box) => ({ key: "", label: box.previousSibling?.textContent ?? "", value: box.value }));
}

/** Deciding a gate among others would leave behind what was typed on its own page. */
function untickTheDrafted() {
  for (const warning of document.querySelectorAll("[data-if-drafted]")) {
    if (sessionStorage.getItem(OWN + warning.getAttribute("data-if-drafted")) === null) continue;
    warning.removeAttribute("hidden");
    warning.parentElement?.querySelector("[name=chosen]")?.removeAttribute("checked");
  }
}

/** @param {HTMLFormElement} form */
function save(form) {
  const [key, typed] = [OWN + form.dataset.draft, [...typedIn(form), ...unsentIn(form)]];
  if (typed.length > 0) sessionStorage.setItem(key, JSON.stringify(typed));
  else sessionStorage.removeItem(key);
}

/** The server has taken a form if it has sent us on, or has sent the form back. */
function forgetWhatArrived() {
  const [visit] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  const hasArrived = Boolean(visit?.redirectCount) || document.querySelector("[data-returned]") !== null;
  if (hasArrived) sessionStorage.removeItem(sessionStorage.getItem(SENT) ?? "");
  sessionStorage.removeItem(SENT);
}

/** @param {(key: string) => boolean} isUnwanted */
function forget(isUnwanted) {
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith(SERVER) && isUnwanted(key)) sessionStorage.removeItem(key);
  }
}

export function keepDrafts() {
  forgetWhatArrived();
  if (!document.body.dataset.person) return;
  forget((key) => !key.startsWith(OWN));
  untickTheDrafted();
  document.querySelector("[action=sign-out]")?.addEventListener("submit", () => forget(() => true));
  for (const form of document.forms) {
    if (form.dataset.draft === undefined) continue;
    const key = OWN + form.dataset.draft;
    putBack(form, JSON.parse(sessionStorage.getItem(key) ?? "[]"));
    if (form.hasAttribute("data-returned")) save(form);
    form.addEventListener("input", () => save(form));
    form.addEventListener("submit", () => sessionStorage.setItem(SENT, key));
  }
}
