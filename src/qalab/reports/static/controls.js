"use strict";
// The light-or-dark button, and keys that work an element: the one whose `data-key` they are.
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
