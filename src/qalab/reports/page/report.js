"use strict";
// Text reaches the page only as text nodes. The page's policy refuses innerHTML and its kin.
(() => {
  const PAGE_SIZE = 50;
  const CASE = "case:";
  const OUTCOMES = ["fail", "inconclusive", "pass"];
  const byId = (id) => document.getElementById(id);
  const report = JSON.parse(byId("overview-data").textContent);
  const trials = JSON.parse(byId("trial-data").textContent);
  const number = (value) => value.toLocaleString("en-US");
  const present = (parts) => parts.flat(Infinity).filter((part) => part || part === 0);

  function element(spec, ...children) {
    const [tag, ...classes] = spec.split(".");
    const node = document.createElement(tag || "div");
    if (classes.length) node.className = classes.join(" ");
    node.append(...present(children).map((child) => (typeof child === "number" ? number(child) : child)));
    return node;
  }

  const badge = (outcome) => element(`span.badge.${outcome}`, outcome);
  const muted = (text) => element("span.muted", text);
  const figure = (...parts) => element("span.figure", parts);
  const bullets = (lines) => lines.length > 0 && element("ul", lines.map((line) => element("li", line)));
  const leftOut = ({ rows, total }) =>
    total > rows.length && element("p.muted", `${number(total - rows.length)} more are left out. --json holds them all.`);

  function table(columns, rows) {
    const cells = (tag, row) => element("tr", row.map((cell) => element(tag, cell)));
    return rows.length > 0 && element("table", cells("th", columns), rows.map((row) => cells("td", row)));
  }

  function card(spec, title, ...content) {
    return present(content).length > 0 && element(`section.card${spec}`, element("h2", title), content);
  }

  // Charts

  function stretch(kind, from, to) {
    const node = element(`span.${kind}`);
    node.style.left = `${from * 100}%`;
    if (to !== undefined) node.style.width = `${(to - from) * 100}%`;
    return node;
  }

  function chart(spec, label, ...marks) {
    const node = element(spec, marks);
    node.setAttribute("role", "img");
    node.setAttribute("aria-label", label);
    node.title = label;
    return node;
  }

  const axis = (...labels) => element(".axis", labels.map(muted));

  function rateChart({ rate, share, interval }) {
    if (!rate) return chart(".track", "No trial was decided");
    const marks = [stretch("range", rate.low, rate.high), stretch("point", rate.value)];
    return chart(".track", `${share}, with a 95% interval of ${interval}`, marks);
  }

  function outcomeChart(counts) {
    const seen = Object.entries(counts).filter(([, count]) => count);
    const marks = seen.map(([outcome, count]) => {
      const node = element(`span.${outcome}`);
      node.style.flex = count;
      return node;
    });
    return chart(".stack", seen.map(([outcome, count]) => `${count} ${outcome}`).join(", "), marks);
  }

  function changeChart({ paired, outcome, finding }) {
    if (paired.delta === null) return null;
    const reach = Math.max(Math.ceil(Math.max(-paired.low, paired.high) * 10), 1) * 10;
    const place = (change) => 0.5 + (change * 50) / reach;
    const marks = [stretch("range", place(paired.low), place(paired.high)), stretch("point", place(paired.delta))];
    const track = chart(`.track.${outcome ?? "level"}`, finding, marks, element("span.zero"));
    return element(".change", track, axis(`−${reach} points`, "no change", `+${reach} points`));
  }

  // The overview

  function filterLink(filter, value, label = value) {
    const node = element("button.link", label);
    node.title = "Show these trials";
    node.addEventListener("click", () => {
      clearFilters();
      byId(filter).value = value;
      applyFilters();
      byId("trials").focus();
      byId("trials").scrollIntoView();
    });
    return node;
  }

  function tiles(entries) {
    return element(".tiles", entries.map(([count, label, tone]) =>
      element("span", element(count && tone ? `b.word.${tone}` : "b", count), label)));
  }

  function header() {
    const { whole } = report;
    const detail = whole.rate ? whole.score.slice(whole.share.length) : whole.score;
    const words = { pass: "passed", fail: "failed", inconclusive: "inconclusive" };
    const counts = Object.entries(whole.counts).map(([outcome, count]) =>
      [count, count ? filterLink("outcome", outcome, words[outcome]) : words[outcome], outcome]);
    return element(`header.card.${report.outcome ?? "level"}`,
      element("h1", element("span.word", report.verdict), `: ${report.suite}`),
      element("p", report.lead),
      element("p.muted", report.about),
      element(".figures",
        element("", element("p", element("span.big", whole.share ?? "No score"), muted(detail)),
          rateChart(whole), axis("0%", "100%")),
        element("", tiles(counts), outcomeChart(whole.counts))));
  }

  function rateTable(filter, groups) {
    return table(["", "Pass rate", "95% interval", "Passed"], groups.map((group) => {
      const { pass, fail, inconclusive } = group.counts;
      return [
        filterLink(filter, group.name),
        rateChart(group),
        figure(element("b", group.share ?? "none"), " ", muted(group.interval)),
        [figure(pass, " of ", pass + fail), inconclusive > 0 && element(".muted", inconclusive, " inconclusive")],
      ];
    }));
  }

  function comparison(diff, openGravest) {
    const tones = { newly_failing: "fail", newly_inconclusive: "inconclusive", newly_passing: "pass" };
    const groups = diff.groups.map((group, index) => {
      const columns = group.rows.some((row) => row[1]) ? ["Case", "Checks", "Before and after"] : ["Case"];
      const rows = group.rows.map(([name, ...rest]) => [filterLink("search", CASE + name, name), ...rest]);
      const node = element("details.group", element("summary", group.title),
        table(columns, rows.map((row) => row.slice(0, columns.length))), leftOut(group));
      node.open = openGravest && index === 0 && group.total <= 12;
      return node;
    });
    return [
      element("p", element(`b.word.${diff.outcome ?? "level"}`, diff.word), `: ${diff.finding}`),
      changeChart(diff),
      bullets(diff.variants),
      tiles(Object.entries(diff.counts).map(([name, count]) => [count, muted(name.replace("_", " ")), tones[name]])),
      groups,
    ];
  }

  const DIFF_LINES = { "+": "ins", "-": "del" };
  const BLOCKS = {
    paragraph: ({ text, outcome }) => element("p", outcome ? element(`b.word.${outcome}`, text) : text),
    table: ({ columns, rows }) => table(columns, rows),
    listing: ({ text, language }) => element("pre", text.split("\n").map((line) =>
      element((language === "diff" && DIFF_LINES[line[0]]) || "span", `${line}\n`))),
    link: ({ label, url }) => element("p", /^https?:\/\//.test(url)
      ? Object.assign(element("a", label), { href: url, rel: "noreferrer" }) : `${label}: ${url}`),
  };

  function overview() {
    const { diff, variants, categories, tags, modes, repeats } = report;
    const commonest = modes.rows[0]?.[1];
    return [
      header(),
      card(".wide", "Gate", table(["Outcome", "Rule", "Threshold", "Value", "Why"],
        report.gate.map(([outcome, rule, threshold, value, why]) =>
          [badge(outcome), rule, figure(threshold), figure(value), why]))),
      diff && card(".wide", `Against ${diff.before}`, comparison(diff, true)),
      card(".wide", "Variants", rateTable("variant", variants), variants.map((each) =>
        each.diff && [element("h3", `${each.name} against ${each.diff.before}`), comparison(each.diff, false)])),
      report.sections.map(([title, blocks]) => card(".wide", title, blocks.map((block) => BLOCKS[block.type](block)))),
      card("", "Categories, weakest first", rateTable("category", categories.rows), leftOut(categories)),
      card("", "Tags, weakest first", rateTable("tag", tags.rows), leftOut(tags)),
      card("", "Failure modes", table(["", "", "Trials"], modes.rows.map(([mode, count, meaning]) => [
        [filterLink("mode", mode), element(".muted", meaning)],
        chart(".track.fail", `${count} trials`, stretch("amount", 0, count / commonest)),
        count,
      ])), leftOut(modes)),
      card("", "Checks", table(["", "Passed", "Failed", "Inconclusive", "Mean score"],
        report.checks.map((row) => row.with(-1, figure(row.at(-1)))))),
      repeats && card(".wide", "Repeats", repeats.lines.map((line) => element("p", line)),
        repeats.total > 0 && Object.assign(element("details.group", element("summary", "Flaky cases"),
          table(["Case", "Repeats", "Checks that failed"], repeats.rows), leftOut(repeats)), { open: repeats.total <= 12 })),
      card("", "Inconclusive", table(["Cause", "Trials", "Example"],
        report.causes.map(([cause, ...rest]) => [filterLink("mode", cause), ...rest]))),
      card("", "Tokens and cost", table(["", "Calls", "Used"], report.spending)),
      card("", "Notes", bullets(report.notes)),
      card("", "What to do next", bullets(report.steps)),
    ];
  }

  // The trials

  const PIECES = { text: "span", mark: "mark", gap: "span.gap" };

  function transcript(trial) {
    const labels = present([trial.category, trial.tags, trial.modes]).join(" · ");
    const lines = trial.lines.map(([speaker, pieces]) => element(`.line.${speaker}`, muted(speaker),
      element(".said", pieces.length ? pieces.map(([kind, text]) => element(PIECES[kind], text)) : muted("(empty)"))));
    const verdicts = trial.verdicts.flatMap(({ outcome, name, score, reason, parts, sources }) => [
      [badge(outcome), name, figure(score?.toFixed(2)), reason],
      ...parts.map(([part, share, why]) => ["", muted(part), figure(share?.toFixed(2) ?? "?"), muted(why)]),
      ...sources.map((quote) => ["", muted("source"), "", muted(quote)]),
    ]);
    return element(".inside", labels && element("p.muted", labels), lines,
      table(["Outcome", "Check", "Score", "Why"], verdicts),
      table(["Kept", "When", "File"], trial.artifacts.map(([kind, label, path]) => [kind, label, element("code", path)])));
  }

  function trialRow(trial, open) {
    const gravest = trial.verdicts.find((verdict) => verdict.outcome === trial.outcome);
    const why = trial.outcome !== "pass" && gravest ? `${gravest.name}: ${gravest.reason}` : "";
    const node = element("details.trial", element("summary", badge(trial.outcome), element("span", trial.name), muted(why)));
    const fill = () => node.children.length === 1 && node.append(transcript(trial));
    node.addEventListener("toggle", () => {
      fill();
      // A long message scrolls in its own box, which opens at the first words at fault.
      for (const mark of [...node.querySelectorAll("mark")].reverse()) mark.parentElement.scrollTop = mark.offsetTop - 80;
    });
    node.open = open;
    if (open) fill();
    return node;
  }

  const FILTERS = {
    outcome: (trial) => [trial.outcome],
    category: (trial) => [trial.category],
    tag: (trial) => trial.tags,
    variant: (trial) => [trial.variant],
    mode: (trial) => trial.modes,
  };
  let matching = trials;
  let page = 0;

  function searchable(trial) {
    const said = trial.lines.map(([, pieces]) => pieces.map(([kind, text]) => (kind === "gap" ? " " : text)).join(""));
    const found = trial.verdicts.map((verdict) => [verdict.name, verdict.reason, verdict.parts]);
    return present([trial.name, trial.category, trial.tags, trial.modes, said, found]).join("\n").toLowerCase();
  }

  const mentions = (text) => (trial) => !text || (trial.text ??= searchable(trial)).includes(text);
  // A trial's name is its case, then its variant and its repeat in brackets.
  const isCase = (sought) => ({ name }) =>
    name === sought || name.startsWith(`${sought} (`) || name.startsWith(`${sought.replace(/\)$/, "")}, repeat `);

  function applyFilters() {
    const sought = byId("search").value.trim();
    const holds = sought.startsWith(CASE) ? isCase(sought.slice(CASE.length)) : mentions(sought.toLowerCase());
    const chosen = Object.entries(FILTERS).map(([id, values]) => [byId(id).value, values]).filter(([value]) => value);
    matching = trials.filter((trial) => chosen.every(([value, values]) => values(trial).includes(value)) && holds(trial));
    turnTo(0);
  }

  function clearFilters() {
    for (const id of ["search", ...Object.keys(FILTERS)]) byId(id).value = "";
  }

  function turnTo(wanted) {
    const last = Math.max(Math.ceil(matching.length / PAGE_SIZE) - 1, 0);
    page = Math.min(Math.max(wanted, 0), last);
    const first = page * PAGE_SIZE;
    const shown = matching.slice(first, first + PAGE_SIZE);
    byId("list").replaceChildren(...shown.map((trial, index) => trialRow(trial, first + index === 0)));
    byId("showing").textContent = shown.length
      ? `${number(first + 1)} to ${number(first + shown.length)} of ${number(matching.length)}, failures first`
      : "No trial matches.";
    // Not `disabled`, which would drop the keyboard's focus on the last page.
    byId("previous").setAttribute("aria-disabled", page === 0);
    byId("next").setAttribute("aria-disabled", page === last);
  }

  function start() {
    trials.sort((a, b) => OUTCOMES.indexOf(a.outcome) - OUTCOMES.indexOf(b.outcome));
    byId("overview").append(...present(overview()));
    for (const [id, values] of Object.entries(FILTERS)) {
      const choices = [...new Set(trials.flatMap(values))].filter(Boolean).sort();
      byId(id).append(new Option("All", ""));
      for (const choice of choices) byId(id).append(new Option(choice, choice));
      byId(id).parentElement.hidden = !choices.length;
      byId(id).addEventListener("change", applyFilters);
    }
    byId("search").addEventListener("input", applyFilters);
    byId("clear").addEventListener("click", () => { clearFilters(); applyFilters(); });
    byId("previous").addEventListener("click", () => turnTo(page - 1));
    byId("next").addEventListener("click", () => turnTo(page + 1));
    byId("theme").addEventListener("click", () => {
      const { style } = document.documentElement;
      const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
      style.colorScheme = dark ? "light" : "dark";
    });
    document.addEventListener("keydown", (event) => {
      if (event.key === "/" && event.target !== byId("search")) {
        event.preventDefault();
        byId("search").focus();
      }
    });
    applyFilters();
  }

  start();
})();
