"""What every route works with: the store, the jobs and the templates."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext, suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import Annotated, TextIO, cast
from urllib.parse import quote, urlencode

from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse, StreamingResponse
from jinja2 import Environment
from msgspec.structs import replace

from qalab.config.settings import Settings
from qalab.core.codec import digest
from qalab.core.errors import StoreError
from qalab.core.suite import Run
from qalab.core.trial import Trial
from qalab.history.briefs import Brief, read_briefs
from qalab.history.trends import read_memos
from qalab.phoenix.place import ENDPOINT
from qalab.reports.console import printable
from qalab.reports.formatting import markdown_reader
from qalab.reports.html_overview import overview, templates
from qalab.reports.html_trials import TrialEntry, trial_entry
from qalab.reports.outage import Outage, outage_of
from qalab.reports.result import Result
from qalab.reports.wording import trial_name
from qalab.runtime.redaction import Redactor
from qalab.store import browsing
from qalab.store.database import Store
from qalab.store.labels import TrialKey, drawn
from qalab.store.locks import is_locked
from qalab.web.forms import TrialFilter
from qalab.web.jobs import Jobs, Setup
from qalab.web.retry_offer import Offer, offer_for

RUNS_KEPT = 16
MAX_SAMPLE = 200
ALWAYS_CURRENT = 500
ROOM_IN_A_LIST = 8_000
"""Characters of a trial's transcript. Its own page has room for more."""


class RunView:
    """A run as it stood when it was read. What takes a pass over its trials is worked out once."""

    def __init__(self, home: Path, run_id: str, *, is_interrupted: bool) -> None:
        with closing(Store(home)) as store:
            run = store.load_run(run_id)
        self.home, self.run = home, replace(run, status="interrupted") if is_interrupted else run
        self.head = cache(lambda in_app: overview(self.result, only_comparison=False, in_app=in_app))

    @cached_property
    def result(self) -> Result:
        result = Result(self.home, self.run.id)
        result.run = self.run
        return result

    @cached_property
    def outage(self) -> Outage | None:
        return outage_of(self.result)

    @cached_property
    def positions(self) -> dict[TrialKey, int]:
        with browsing.opened(self.home) as store:
            return browsing.positions(store, self.run.id)

    @cached_property
    def draw(self) -> list[TrialKey]:
        """The random sample of any size is the start of this."""
        with browsing.opened(self.home) as store:
            return drawn(store, self.run.id, MAX_SAMPLE)

    def find(self, store: Store, shown: TrialFilter) -> list[int]:
        """The positions of the trials that the filter lists."""
        found = browsing.find_trials(store, self.run.id, **shown.model_dump(exclude={"cause"}))
        if not shown.cause:
            return found
        cases = {case for each in self.result.findings if each["name"] == shown.cause for case in each["cases"]}
        own = {position for (case, _, _), position in self.positions.items() if case in cases}
        return [position for position in found if position in own]

    def entry(self, trial: Trial, room: int = ROOM_IN_A_LIST) -> TrialEntry:
        return trial_entry(trial, trial_name(self.result, trial), room)

    def cards(self, store: Store, positions: list[int]) -> list[tuple[str, TrialEntry]]:
        trials = ((position, store.trial(self.run.id, position)) for position in positions)
        return [(run_url(self.run.id, "trials", at), self.entry(trial)) for at, trial in trials if trial]


class Site:
    def __init__(self, setup: Setup) -> None:
        settings = Settings.load()
        self.home, self.redactor = settings.home.absolute(), Redactor(settings.secrets())
        self.jobs = Jobs(setup, self.home, self.redactor)
        self.models = self.redactor.within(setup.models(settings))
        self.has_phoenix = bool(settings.get(ENDPOINT))
        self._viewed = lru_cache(RUNS_KEPT)(self._view)
        self._reading_all = Lock()

    def store(self) -> closing[Store]:
        return browsing.opened(self.home)

    def viewed(self, run_id: str) -> RunView:
        """The same one, for as long as the store holds the same of the run."""
        with self.store() as store:
            if (run := store.find_run(run_id)) is None:
                raise HTTPException(404, "there is no such run")
            progress = None if run.ended_at else browsing.count_trials(store, run_id)
            state = digest([run, progress, store.sections(run_id), store.load_diff(run_id)])
        return self._viewed(run_id, self.status(run) == "interrupted", state)

    def viewed_lately(self, run_id: str, done: int) -> RunView:
        """Of a run that is going on, and has `done` trials.

        A large one is summed up anew only when it has grown by a quarter, or watching it would take quadratic time.
        """
        if done <= ALWAYS_CURRENT:
            return self.viewed(run_id)
        return self._viewed(run_id, False, f"size {int(math.log(done, 1.25))}")

    def _view(self, run_id: str, is_interrupted: bool, state: str) -> RunView:
        return RunView(self.home, run_id, is_interrupted=is_interrupted)

    def status(self, run: Run) -> str:
        return self._status(run.part_of or run.id, run.status, is_ours=run.id in self.jobs.running)

    def _status(self, locked_as: str, stored: str, *, is_ours: bool) -> str:
        was_killed = stored == "running" and not is_ours and not is_locked(self.home, locked_as)
        return "running" if is_ours else "interrupted" if was_killed else stored

    def briefs(self, most: int | None = None) -> list[Brief]:
        with nullcontext() if most else self._reading_all:
            found = read_briefs(self.home, most=most)
        return [
            replace(each, status=self._status(each.run, each.status, is_ours=each.run in self.jobs.running))
            for each in found
        ]

    def read_ahead(self) -> None:
        """Load what draws the pages, and read each new run's trials now, so that the first pages need not wait."""
        for name in _templates().list_templates():
            _templates().get_template(name)
        markdown_reader()
        with suppress(StoreError):  # The page that needs them says so.
            self.briefs()
            read_memos(self.home)

    def offer_for(self, viewed: RunView) -> Offer | None:
        with self.store() as store:
            return offer_for(store, viewed.result, allows_code=self.jobs.setup.allows_code)

    def name_of(self, run_id: str) -> str:
        with self.store() as store:
            return str(store.state(run_id, "name") or "")


def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


CurrentSite = Annotated[Site, Depends(_site)]


def url(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given, doseq=True, errors='replace')}".rstrip("?")


def run_url(run_id: str, *below: object, **query: object) -> str:
    return url("".join(f"/{quote(str(part), safe='')}" for part in ("runs", run_id, *below)), **query)


@cache
def _templates() -> Environment:
    pages = templates("qalab.web")
    pages.globals |= {"url": url, "run_url": run_url}
    return pages


def page(name: str, status_code: int = 200, /, **values: object) -> HTMLResponse:
    return HTMLResponse(printable(_templates().get_template(f"{name}.html").render(values)), status_code)


def redirect(place: str) -> RedirectResponse:
    return RedirectResponse(place, 303)


def streamed(write: Callable[[TextIO], object], media_type: str, name: str | None = None) -> StreamingResponse:
    """A document of any size, by way of the disk once it is large. With a `name`, a browser saves it."""
    file = SpooledTemporaryFile(2**22, "w+", encoding="utf-8", errors="replace", newline="")  # noqa: SIM115
    write(cast("TextIO", file))

    def chunks() -> Iterator[str]:
        with file:
            file.seek(0)
            yield from iter(lambda: file.read(2**18), "")

    headers = {"Content-Disposition": f'attachment; filename="{quote(name)}"'} if name else {}
    return StreamingResponse(chunks(), media_type=media_type, headers=headers)
