// A browser has one session for all its tabs. When that changes in one, the others are drawn again.

export function followOtherTabs() {
  const { session } = document.body.dataset;
  if (session === undefined) return;
  // Two servers may share an origin behind a proxy.
  const tabs = new BroadcastChannel(new URL(".", location.href).pathname);
  tabs.addEventListener("message", ({ data }) => {
    if (data !== session) drawAgain();
  });
  tabs.postMessage(session);
  addEventListener("pageshow", ({ persisted }) => {
    if (persisted) drawAgain();
  });
}

/** Unlike a reload, it never sends a form again. */
export function drawAgain() {
  location.replace(location.pathname + location.search);
}
