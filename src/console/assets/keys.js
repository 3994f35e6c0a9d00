// Keys. One follows a link or moves the focus, and none decides anything.

const SETTING = "signoff keys";

/** @param {number} step */
function moveAmongRows(step) {
  const rows = [...document.querySelectorAll(".rows > li")];
  const place = rows.findIndex((row) => row.contains(document.activeElement));
  rows[Math.max(place + step, 0)]?.querySelector("a")?.focus();
}

/**
 * @param {string} key
 * @returns {boolean} whether the page has this key
 */
function press(key) {
  if (key === "j" || key === "k") {
    moveAmongRows(key === "j" ? 1 : -1);
    return true;
  }
  const others = { x: ".rows > li:focus-within input", c: "#comment textarea" };
  const selector = key === "x" || key === "c" ? others[key] : `[aria-keyshortcuts="${CSS.escape(key)}"]`;
  const target = document.querySelector(selector);
  if (!(target instanceof HTMLElement)) return false;
  const submits = target instanceof HTMLButtonElement && target.form?.method === "post";
  if (key !== "x") target.focus();
  if (!submits) target.click();
  return true;
}

export function useKeys() {
  const toggle = document.querySelector("#keys input");
  document.getElementById("keys")?.removeAttribute("hidden");
  if (toggle instanceof HTMLInputElement) {
    toggle.checked = localStorage.getItem(SETTING) !== "off";
    toggle.addEventListener("change", () => localStorage.setItem(SETTING, toggle.checked ? "on" : "off"));
  }
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element && event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
    const isOurs = !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey && localStorage.getItem(SETTING) !== "off";
    if (isOurs && press(event.key)) event.preventDefault();
  });
}
