// Filters and pages the trials. Each card was escaped when the report was written, and joins the page only when shown.
(() => {
  const PAGE_SIZE = 50;
  const CASE = "case:";
  const OUTCOMES = ["fail", "inconclusive", "pass"];
  const FILTERS = ["outcome", "category", "tag", "variant", "mode", "rule", "cause"];
  const ENTITIES = { "&lt;": "<", "&gt;": ">", "&#34;": '"', "&#39;": "'", "&amp;": "&" };
  const byId = (id) => document.getElementById(id);
  const number = (value) => value.toLocaleString("en-US");
  const cards = window.trustedTypes?.createPolicy("card", { createHTML: (card) => card });
  const trials = JSON.parse(byId("trial-data").textContent).map(([keys, card]) => ({ ...keys, card }));
  const pictures = JSON.parse(byId("picture-data").textContent);
  let matching = trials;
  let page = 0;

  const searchable = ({ card }) => card
    .replace(/<\/?mark>/g, "")
    .replace(/<(th|span class="gap"|li [^>]*><span class="muted")>[^<]*|<[^>]*>/g, "\n")
    .replace(/&[#\w]+;/g, (entity) => ENTITIES[entity])
    .toLowerCase();
  const mentions = (text) => (trial) => !text || (trial.text ??= searchable(trial)).includes(text);
  // A trial's name is its case, then its variant and its repeat in brackets.
  const isCase = (sought) => ({ name }) =>
    name === sought || name.startsWith(`${sought} (`) || name.startsWith(`${sought.replace(/\)$/, "")}, repeat `);

  function applyFilters() {
    const sought = byId("search").value.trim();
    const holds = sought.startsWith(CASE) ? isCase(sought.slice(CASE.length)) : mentions(sought.toLowerCase());
    const chosen = FILTERS.map((id) => [id, byId(id).value]).filter(([, value]) => value);
    matching = trials.filter((trial) => chosen.every(([id, value]) => trial[id].includes(value)) && holds(trial));
    turnTo(0);
  }

  function clearFilters() {
    for (const id of ["search", ...FILTERS]) byId(id).value = "";
  }

  function turnTo(wanted) {
    const last = Math.max(Math.ceil(matching.length / PAGE_SIZE) - 1, 0);
    page = Math.min(Math.max(wanted, 0), last);
    const first = page * PAGE_SIZE;
    const shown = matching.slice(first, first + PAGE_SIZE);
    const markup = shown.map((trial) => trial.card).join("");
    byId("list").innerHTML = cards?.createHTML(markup) ?? markup;
    for (const image of document.querySelectorAll("img[data-picture]:not([src])")) {
      if (Object.hasOwn(pictures, image.dataset.picture)) image.src = `data:image/png;base64,${pictures[image.dataset.picture]}`;
      else image.replaceWith("(left out of this file)");
    }
    if (shown.length && !page) byId("list").firstElementChild.open = true;
    byId("showing").textContent = shown.length
      ? `${number(first + 1)} to ${number(first + shown.length)} of ${number(matching.length)}, failures first`
      : "No trial matches.";
    // Not `disabled`, which would drop the keyboard's focus on the last page.
    byId("previous-page").setAttribute("aria-disabled", page === 0);
    byId("next-page").setAttribute("aria-disabled", page === last);
  }

  function followLink(event) {
    const { filter, value } = event.target.dataset;
    if (!filter) return;
    event.preventDefault();
    clearFilters();
    byId(filter).value = value;
    applyFilters();
    byId("trials").focus();
    byId("trials").scrollIntoView();
  }

  trials.sort((a, b) => OUTCOMES.indexOf(a.outcome[0]) - OUTCOMES.indexOf(b.outcome[0]));
  for (const id of FILTERS) {
    const choices = [...new Set(trials.flatMap((trial) => trial[id]))].filter(Boolean).sort();
    byId(id).append(new Option("All", ""));
    for (const choice of choices) byId(id).append(new Option(choice, choice));
    byId(id).parentElement.hidden = !choices.length;
    byId(id).addEventListener("change", applyFilters);
  }
  byId("search").addEventListener("input", applyFilters);
  byId("clear").addEventListener("click", () => { clearFilters(); applyFilters(); });
  byId("previous-page").addEventListener("click", () => turnTo(page - 1));
  byId("next-page").addEventListener("click", () => turnTo(page + 1));
  document.addEventListener("click", followLink);
  applyFilters();
})();
