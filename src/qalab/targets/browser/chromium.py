"""The one Chromium of a run, which gives each trial a context of its own."""

from __future__ import annotations

import asyncio
import shutil
from contextlib import suppress
from importlib.resources import files

from playwright.async_api import Browser, BrowserType, Error, Page, async_playwright

from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.runtime.context import Runtime
from qalab.runtime.threads import usable_cores

SETTING = "QALAB_CHROMIUM"
_PROGRAMS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
)
# The address bar's pop-ups take two thirds of a new context's CPU. Chromium reads only the last such list, so the
# rest repeats those of Playwright's that stop calls to Google or keep requests as the page made them.
_FEATURES_OFF = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,"
    "AimEnabled,AutofillServerCommunication,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,"
    "PreconnectToSearch,Translate,AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,"
    "DestroyProfileOnBrowserClose,HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,PaintHolding,"
    "ThirdPartyStoragePartitioning"
)
_FLAGS = ("--disable-gpu", "--disable-quic", "--disable-sync", f"--disable-features={_FEATURES_OFF}")


def find_chromium(settings: Settings) -> str:
    if chosen := settings.get(SETTING):
        if not (program := shutil.which(chosen)):
            raise ConfigError(f"{SETTING} names {chosen}, which is not a program")
        return program
    if not (program := next(filter(None, map(shutil.which, _PROGRAMS)), None)):
        raise ConfigError(f"a chat page needs Chromium or Chrome. Install one, or set {SETTING} to its path")
    return program


def gist(error: Error) -> str:
    """Playwright's message, without the call's name and its log."""
    first = error.message.partition("\n")[0]
    return first.partition(": ")[2] or first


async def open_chromium(runtime: Runtime) -> Chromium:
    """A run's variants share it."""
    if not isinstance(chromium := runtime.shared.get("chromium"), Chromium):
        chromium = Chromium(runtime)
        await chromium.start()
        runtime.shared["chromium"] = chromium
    return chromium


class Chromium:
    _kind: BrowserType
    _browser: Browser

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._program = runtime, find_chromium(runtime.settings)
        self._script = files(__package__).joinpath("page.js").read_text(encoding="utf-8")
        self._launching = asyncio.Lock()
        # Opening is all CPU. Done by more trials than there are cores, it slows the turns that are being timed.
        self._opening = asyncio.Semaphore(usable_cores())

    async def start(self) -> None:
        self._kind = (await self._runtime.resources.enter_async_context(async_playwright())).chromium
        try:
            await self._launch()
        except Error as error:
            self._runtime.log.error("%s", error)
            raise ConfigError(f"{self._program} did not start: {gist(error)}. {SETTING} names another") from None
        self._runtime.resources.push_async_callback(self._stop)

    async def new_page(self) -> Page:
        async with self._launching:
            if not self._browser.is_connected():
                await self._launch()
        async with self._opening:
            # A service worker would make the page's requests out of our sight.
            context = await self._browser.new_context(service_workers="block", accept_downloads=False)
            await context.add_init_script(self._script)
            return await context.new_page()

    async def _launch(self) -> None:
        self._browser = await self._kind.launch(executable_path=self._program, args=_FLAGS, handle_sigint=False)

    async def _stop(self) -> None:
        with suppress(Exception):  # Ctrl-C may have ended Playwright's driver, which raises a bare Exception.
            await self._browser.close()
