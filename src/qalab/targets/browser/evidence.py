"""Keeps what a page showed: a screenshot and the DOM."""

from __future__ import annotations

import asyncio
from html import unescape

from playwright.async_api import Error, Frame, Locator

from qalab.core.transcript import Artifact
from qalab.runtime.artifacts import keep
from qalab.runtime.context import Runtime
from qalab.targets.browser.chromium import gist

WAIT = 20
_DOM = """limit => {
  const markup = document.documentElement.outerHTML;
  return new Blob([markup]).size > limit ? null : markup;
}"""


async def capture(frame: Frame, label: str, max_dom_bytes: int, runtime: Runtime) -> tuple[Artifact, ...]:
    """Evidence that cannot be had, as from a page that hangs, costs no verdict."""
    kept = []
    try:
        async with asyncio.timeout(WAIT):
            picture = await frame.page.screenshot(mask=await _secrets_shown(frame, runtime), timeout=0, caret="initial")
            kept.append(keep(runtime, "screenshot", label, picture))
            if (dom := await frame.evaluate(_DOM, max_dom_bytes)) is None:
                runtime.note(f"A page's DOM was over max_dom_bytes ({max_dom_bytes:,}), and was not kept.")
            else:
                plain = unescape(runtime.redactor.text(dom))  # Markup may spell a secret's & or < as an entity.
                kept.append(keep(runtime, "dom", label, dom if runtime.redactor.text(plain) == plain else plain))
    except (Error, TimeoutError) as error:
        runtime.log.warning("the page could not be kept: %s", gist(error) if isinstance(error, Error) else "it hangs")
    return tuple(kept)


async def _secrets_shown(frame: Frame, runtime: Runtime) -> list[Locator]:
    """A picture cannot be redacted afterwards, so these are painted over."""
    masks = []
    for each in {frame, frame.page.main_frame}:
        texts, values = await each.evaluate("window.__qalab?.texts() ?? [[], []]")
        masks += [each.get_by_text(text.strip()) for text in texts if runtime.redactor.text(text) != text]
        if any(runtime.redactor.text(value) != value for value in values):
            masks.append(each.locator("input, textarea"))
    return masks
