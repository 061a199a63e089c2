"use strict";
// Gives forms the browser's time zone, sends each form once, and saves a note that is left unsent.
(() => {
  let sent = null;

  document.addEventListener("submit", (event) => {
    for (const field of event.target.querySelectorAll("[data-zone]")) field.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
    if (event.target.method !== "post") return;
    if (sent === event.target) event.preventDefault();
    sent = event.target;
    event.submitter?.setAttribute("aria-disabled", true);
    setTimeout(forget, 5000);
  });

  function forget() {
    sent = null;
    for (const button of document.querySelectorAll("button[aria-disabled]")) button.removeAttribute("aria-disabled");
  }
  addEventListener("pageshow", forget);

  addEventListener("pagehide", () => {
    const note = document.getElementById("note");
    if (note && !sent && note.value !== note.defaultValue) navigator.sendBeacon(note.form.action, new URLSearchParams({ note: note.value }));
  });

  document.addEventListener("click", ({ target }) => {
    for (const menu of document.querySelectorAll(".menu[open]")) if (!menu.contains(target)) menu.open = false;
  });
})();
