// Starts the console's scripts. Every form works without them.

import { keepDrafts, boxesIn, isChanged } from "./drafts.js";
import { useKeys } from "./keys.js";
import { follow, rememberParts, show } from "./live.js";
import { giveZone, localiseTimes } from "./local.js";
import { followOtherTabs } from "./tabs.js";

/** Has each button say what it would do with what the boxes hold. */
function labelButtons() {
  const isEmptied = (/** @type {Element} */ part) => boxesIn(part).some((box) => isChanged(box) && !box.value.trim());
  const rejects = [...document.querySelectorAll("[data-rejects]")].some(isEmptied);
  const edits = document.getElementById("edits");
  show("#with-edits", edits !== null && boxesIn(edits).some(isChanged));
  show("#agree", !rejects);
  show("#as-emptied", rejects);
  for (const count of document.querySelectorAll("[data-ticked]")) {
    count.textContent = String(document.querySelectorAll("[name=chosen]:checked").length);
  }
}

// A double click would send a form twice, and show only the second one's refusal.
document.addEventListener("click", (click) => {
  if (click.detail > 1 && click.target instanceof Element && click.target.closest("button")) click.preventDefault();
});
document.addEventListener("input", labelButtons);

// Or reloading a form that has come back would send it again.
if (document.querySelector("[data-returned]")) history.replaceState(null, "", location.href);

rememberParts();
localiseTimes(document);
giveZone();
keepDrafts();
labelButtons();
useKeys();
followOtherTabs();
await follow(labelButtons);
