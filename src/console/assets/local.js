// The reader's own time zone.

const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {ParentNode} part */
export function localiseTimes(part) {
  for (const time of part.querySelectorAll("time")) {
    time.title = time.dateTime;
    time.textContent = localTime.format(new Date(time.dateTime));
  }
}

/** Tells the forms that have dates in them. */
export function giveZone() {
  const { timeZone } = localTime.resolvedOptions();
  for (const field of document.querySelectorAll("[name=zone]")) field.setAttribute("value", timeZone);
  for (const name of document.querySelectorAll("[data-zone]")) name.textContent = timeZone;
}
