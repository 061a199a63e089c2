// Runs in every frame before the page's own scripts. It only looks: all typing and clicking is Playwright's.
(() => {
  "use strict";
  const LONGEST_TIMER = 30000;
  const EDITABLE = "textarea, input:not([type]), input[type=text], input[type=search], [contenteditable]";
  const BUTTON = "button, input[type=submit], input[type=button], input[type=image], [role=button]";
  const UNREAD = "script, style, noscript, template, svg, select, input, textarea, iframe, [contenteditable=true]";
  const FURNITURE = `${BUTTON}, nav, aside, header, footer, summary, time, [role=status], [role=tooltip], [role=toolbar]`;
  const LABEL_CLASS = /(^|-)(time|timestamp|avatar|sender)$/;
  const FURNITURE_CLASS = /(^|-)(author|status|meta|toast|sidebar|reasoning|thoughts?|suggestions|actions|indicator)$/;
  const STATE_CLASS = /^(with|has|no|is|show|hide)-|[:[]/;
  const AGENT_CLASS = /(^|-)(assistant|bot|agent|ai|reply|answer|response|output)(-|$)/;
  const USER_CLASS = /^((message|msg|chat|bubble|from)-+)?(user|human|outgoing)(-(message|msg|bubble|turn))?$/;
  const ERROR_CLASS = /(^|-)(error|danger|failed)(-(message|msg|text|bubble|banner|box))?$/;
  const ICON_FONT = /material (icons|symbols)/i;
  const BUSY_CLASS = /(^|-)(typing|loading|loader|spinner|spin|thinking|streaming|generating|pending)(-|$)/;

  // A page with no timer and no open request can change no more, so its reply needs no long wait.
  const timers = new Map();
  for (const kind of ["Timeout", "Interval"]) {
    const [set, clear] = [window[`set${kind}`], window[`clear${kind}`]];
    window[`set${kind}`] = (action, delay, ...rest) => {
      const id = set(action, delay, ...rest);
      if (!(delay > LONGEST_TIMER)) {
        timers.set(id, kind === "Timeout" ? delay : 0);
        if (kind === "Timeout") set(() => timers.delete(id), delay);
      }
      return id;
    };
    window[`clear${kind}`] = (id) => void (timers.delete(id), clear(id));
  }

  const words = (text) => text.replace(/([a-z])([A-Z])/g, "$1-$2").replaceAll("_", "-").toLowerCase();
  const attributes = (node, ...names) => words(names.map((name) => node.getAttribute(name) ?? "").join(" "));
  const classes = (node) =>
    attributes(node, "class", "id", "data-testid", "data-role", "data-message-author-role")
      .split(/\s+/).filter((name) => name && !STATE_CLASS.test(name));
  const label = (node) => `${attributes(node, "aria-label", "title", "placeholder", "name")} ${classes(node).join(" ")}`;
  const parent = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;
  const lineage = (node) => (node ? [node, ...lineage(parent(node))] : []);
  const shown = (node) => node.checkVisibility({ visibilityProperty: true }) && node.offsetWidth > 1;
  const all = (root, selector) => [...root.querySelectorAll("*")].flatMap((node) =>
    [...(node.matches(selector) ? [node] : []), ...(node.shadowRoot ? all(node.shadowRoot, selector) : [])]);

  function likelihood(node) {
    const name = `${label(node)} ${words(node.labels?.[0]?.textContent ?? "")}`;
    return (node.localName === "input" ? 1 : 2) + 3 * /message|msg|chat|ask|prompt|question|compos/.test(name)
      - 6 * (node.type === "search" || /search|filter|mail|name|system|\bkey\b|token/.test(name))
      - 100 * Boolean(node.form?.querySelector("input[type=password]"))
      + node.getBoundingClientRect().top / (10 * document.documentElement.scrollHeight + 1);
  }

  function findBox() {
    const boxes = all(document, EDITABLE).filter((node) => shown(node) && (node.isContentEditable || "value" in node));
    return boxes.filter((node) => !node.readOnly && likelihood(node) > -50).sort((a, b) => likelihood(b) - likelihood(a))[0];
  }

  // The nearest button that says it sends; failing that, and only if `any`, the last of the nearest buttons.
  function findButton(box, any) {
    const says = (node) => `${label(node)} ${words(node.textContent || node.value || "")}`;
    const near = lineage(box).slice(1, 7).map((holder) =>
      all(holder, BUTTON).filter((node) => shown(node) && !/feedback|clear|reset|attach|upload|new/.test(says(node))));
    const nearest = near.find((buttons) => buttons.length) ?? [];
    const sends = (node) => /\b(send|submit)\b/.test(says(node)) || (box.form && node.form === box.form && node.getAttribute("type") === "submit");
    return nearest.find(sends) ?? (any ? near.flat().find(sends) ?? nearest.at(-1) : undefined);
  }

  let before = { texts: new Map(), blocks: new Set(), signs: new Set(), timers: new Set(), box: null };

  function isFurniture(node, names, inline) {
    if (names.some((name) => LABEL_CLASS.test(name))) return true;
    const inSentence = inline && [...node.parentNode.childNodes].some((each) => each.data?.trim());
    if (node.matches(BUTTON) || inSentence) return node.matches(BUTTON);
    if (names.some((name) => FURNITURE_CLASS.test(name))) return true;
    return node.matches(FURNITURE) && !names.some((name) => AGENT_CLASS.test(name));
  }

  // The visible text, a line for each block. `chosen` holds the agent's messages, and `apart` what is no reply.
  function walk(chosen, apart) {
    const found = { lines: [], texts: new Map(), blocks: new Set(), signs: new Set(), working: new Set() };
    const box = before.box?.isConnected ? before.box : findBox();
    const roundBox = new Set(lineage(box));
    let open = [];

    function flush() {
      for (const line of open.filter((each) => each?.text.trim())) {
        const texts = line.pre ? line.text.trim().split("\n") : [line.text.trim().replace(/ +/g, " ")];
        found.lines.push(...texts.map((text) => ({ ...line, text: text.trimEnd() })));
      }
      open = [];
    }

    function add(node, at) {
      const text = (at.pre ? node.data : node.data.replace(/\s+/g, " ")).replaceAll("\xa0", " ");
      if (!text.trim()) return void (open[+at.furniture] && (open[+at.furniture].text += text));
      const line = (open[+at.furniture] ??= { text: "", kept: true, rewritten: before.blocks.has(at.block) });
      const { furniture, chosen, user, error, alert } = at;
      Object.assign(line, { furniture, chosen, user, error, alert, agent: at.agent > 0, pre: line.pre || at.pre });
      line.text += text;
      line.kept &&= before.texts.get(node) === node.data;
      found.texts.set(node, node.data);
      found.blocks.add(at.block);
    }

    function visit(node, outer) {
      if (node.nodeType === Node.TEXT_NODE) return void (outer.visible && add(node, outer));
      if (node.nodeType !== Node.ELEMENT_NODE || node.matches(UNREAD) || node === box) return;
      const style = getComputedStyle(node), inline = /^(inline|contents)/.test(style.display);
      const folded = !inline && /hidden|clip/.test(style.overflowY) && node.clientHeight <= 1 && !roundBox.has(node);
      if (style.display === "none" || style.opacity === "0" || folded || ICON_FONT.test(style.fontFamily)) return;
      const names = classes(node), visible = style.visibility === "visible", isChosen = chosen.has(node);
      const furniture = apart.has(node) || (!roundBox.has(node) && isFurniture(node, names, inline));
      const at = {
        block: inline ? outer.block : node,
        visible,
        pre: /^(pre|break-spaces)/.test(style.whiteSpace),
        furniture: !isChosen && (outer.furniture || furniture),
        chosen: outer.chosen || isChosen,
        agent: !roundBox.has(node) && names.some((name) => AGENT_CLASS.test(name)) ? 3 : outer.agent - 1,
        user: !inline && !roundBox.has(node) && outer.agent < 2 && names.some((name) => USER_CLASS.test(name)) || outer.user,
        error: outer.error || (!inline && !outer.pre && !roundBox.has(node) && names.some((name) => ERROR_CLASS.test(name))),
        alert: outer.alert || node.matches("[role=alert], [role=alertdialog]"),
      };
      const stops = node.matches(BUTTON) && !node.disabled && /^\s*stop\b/i.test(node.ariaLabel || node.textContent);
      if (visible && (stops || node.ariaBusy === "true")) found.working.add(node);
      if (visible && (found.working.has(node) || node.matches("progress, [role=progressbar]")
        || names.some((name) => BUSY_CLASS.test(name)))) found.signs.add(node);
      const isCell = style.display === "table-cell", breaks = (!inline && !isCell) || isChosen || node.localName === "br";
      if (breaks) flush();
      const slotted = node.assignedNodes?.({ flatten: true }) ?? (node.shadowRoot ?? node).childNodes;
      const closed = node.localName === "details" && !node.open;
      for (const child of slotted) if (!closed || child.localName === "summary") visit(child, at);
      if (breaks) flush();
      else if (isCell && open[0]) open[0].text += " ";
    }

    if (document.body) visit(document.body, { furniture: false, chosen: false, user: false, error: false, alert: false, agent: 0 });
    return { ...found, box };
  }

  const matching = (selector) => (selector ? all(document, selector) : []);
  const marked = new WeakMap();

  function look({ reply, busy, apart }, box) {
    const found = walk(new Set(matching(reply)), new Set(apart.flatMap(matching)));
    if (box) before = { ...found, box, timers: new Set(timers.keys()) };
    const fresh = (nodes) => [...nodes].some((node) => !before.signs.has(node));
    return {
      lines: found.lines,
      working: fresh(found.working),
      hinted: fresh(found.signs) || Boolean(found.box?.disabled),
      busy: matching(busy).some(shown),
      timers: timers.size,
      delays: [...timers].filter(([id]) => !before.timers.has(id)).map(([, delay]) => +delay || 0),
    };
  }

  // The elements of a reasoning panel, shown or not. `mark` remembers them, so that a later turn's can be told apart.
  function items({ selector, name, arguments: given, result, together }, mark) {
    const nodes = matching(selector), groups = matching(together), everything = all(document, "*");
    const spaced = (node) => (node.childNodes.length ? [...node.childNodes].map(spaced).join(" ") : node.data ?? "");
    return nodes.map((node) => {
      const part = (inner) => (inner ? node.querySelector(inner)?.textContent.trim() ?? null : null);
      if (mark) marked.set(node, node.textContent);
      return {
        text: spaced(node).trim(),
        name: part(name),
        arguments: part(given),
        result: part(result),
        group: together ? groups.indexOf(node.closest(together)) : -1,
        place: everything.indexOf(node),
        kept: marked.get(node) === node.textContent,
      };
    });
  }

  function isValid(selector) {
    try {
      return document.querySelector(selector), true;
    } catch {
      return false;
    }
  }

  const texts = () => [
    [...walk(new Set(), new Set()).texts.values()],
    all(document, "textarea, input:not([type=password])").map((node) => node.value),
  ];

  Object.defineProperty(window, "__qalab", { value: { findBox, findButton, likelihood, look, items, isValid, texts } });
})();
