"use strict";
// The light-or-dark button, Copy and Download, local times, and keys that work the element whose `data-key` they are.
(() => {
  const { style } = document.documentElement;
  const served = location.protocol.startsWith("http");
  if (served) style.colorScheme = localStorage.getItem("qalab-theme") ?? "";

  document.addEventListener("click", ({ target }) => {
    if (target.id !== "theme") return;
    const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = dark ? "light" : "dark";
    if (served) localStorage.setItem("qalab-theme", style.colorScheme);
  });

  document.addEventListener("click", async ({ target }) => {
    const listing = target.closest(".copyable")?.querySelector("pre");
    if (target.dataset.save) {
      const href = URL.createObjectURL(new Blob([listing.textContent], { type: "text/plain" }));
      Object.assign(document.createElement("a"), { href, download: target.dataset.save }).click();
    } else if ("copy" in target.dataset) {
      try {
        await navigator.clipboard.writeText(listing.textContent);
        target.textContent = "Copied";
      } catch {  // A page that is served over plain HTTP, beyond loopback, has no clipboard.
        getSelection().selectAllChildren(listing);
        target.textContent = document.execCommand("copy") ? "Copied" : "Selected";
      }
      setTimeout(() => (target.textContent = "Copy"), 1500);
    }
  });

  document.addEventListener("DOMContentLoaded", () => {
    for (const each of document.querySelectorAll("[data-time]")) {
      const moment = new Date(each.dataset.time);
      if (!isNaN(moment)) each.textContent = moment.toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) + (each.dataset.after ?? "");
    }
  });

  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.target.matches("input, textarea, select")) return;
    const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
    if (!control) return;
    event.preventDefault();
    control.focus();
    control.click();
  });

  // A long message scrolls in its own box, which opens at the first words at fault.
  document.addEventListener("toggle", ({ target }) => {
    for (const mark of [...target.querySelectorAll("mark")].reverse()) mark.parentElement.scrollTop = mark.offsetTop - 80;
  }, true);
})();
