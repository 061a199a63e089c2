"""What every route works with: the store, the jobs and the templates."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cached_property, lru_cache
from tempfile import SpooledTemporaryFile
from typing import Annotated, Any, TextIO, cast
from urllib.parse import quote, urlencode

from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse, StreamingResponse
from msgspec.structs import replace

from qalab.config.settings import Settings
from qalab.core.codec import digest
from qalab.core.suite import Run
from qalab.core.trial import Trial
from qalab.phoenix.place import ENDPOINT
from qalab.reports.console import printable
from qalab.reports.html_overview import overview, templates
from qalab.reports.html_trials import TrialEntry, trial_entry
from qalab.reports.result import Result
from qalab.reports.wording import trial_name
from qalab.runtime.redaction import Redactor
from qalab.store import browsing
from qalab.store.database import Store
from qalab.store.labels import TrialKey, drawn
from qalab.store.locks import is_locked
from qalab.web.jobs import Jobs, Setup

RUNS_KEPT = 16
MAX_SAMPLE = 200
ROOM_IN_A_LIST = 8_000
"""Characters of a trial's transcript. Its own page has room for more."""


class RunView:
    """A run as it stood when it was read. What takes a pass over its trials is worked out once."""

    def __init__(self, result: Result) -> None:
        self.result, self.run = result, result.run

    @cached_property
    def head(self) -> dict[str, Any]:
        return overview(self.result, only_comparison=False)

    @cached_property
    def positions(self) -> dict[TrialKey, int]:
        with closing(Store(self.result.home)) as store:
            return browsing.positions(store, self.run.id)

    @cached_property
    def draw(self) -> list[TrialKey]:
        """The random sample of any size is the start of this."""
        with closing(Store(self.result.home)) as store:
            return drawn(store, self.run.id, MAX_SAMPLE)

    def entry(self, trial: Trial, room: int = ROOM_IN_A_LIST) -> TrialEntry:
        return trial_entry(trial, trial_name(self.result, trial), self.result.home, room)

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

    def store(self) -> closing[Store]:
        return closing(Store(self.home))

    def viewed(self, run_id: str) -> RunView:
        """The same one, for as long as the store holds the same of the run."""
        with self.store() as store:
            if (run := store.find_run(run_id)) is None:
                raise HTTPException(404, "there is no such run")
            progress = None if run.ended_at else browsing.count_trials(store, run_id)
            state = digest([run, progress, store.sections(run_id), store.load_diff(run_id)])
        return self._viewed(run_id, self.status(run) == "interrupted", state)

    def _view(self, run_id: str, is_interrupted: bool, state: str) -> RunView:
        result = Result(self.home, run_id)
        if is_interrupted:
            result.run = replace(result.run, status="interrupted")
        return RunView(result)

    def status(self, run: Run) -> str:
        if run.id in self.jobs.running:
            return "running"
        was_killed = run.status == "running" and not is_locked(self.home, run.part_of or run.id)
        return "interrupted" if was_killed else run.status


def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


Here = Annotated[Site, Depends(_site)]


def run_url(run_id: str, *below: object, **query: object) -> str:
    path = "/".join(quote(str(part), safe="") for part in ("runs", run_id, *below))
    return f"/{path}?{urlencode({name: value for name, value in query.items() if value}, errors='replace')}".rstrip("?")


def page(name: str, status_code: int = 200, /, **values: object) -> HTMLResponse:
    drawn = templates("qalab.web").get_template(f"{name}.html").render(run_url=run_url, **values)
    return HTMLResponse(printable(drawn), status_code)


def see(url: str) -> RedirectResponse:
    return RedirectResponse(url, 303)


def written(write: Callable[[TextIO], object], media_type: str, name: str | None = None) -> StreamingResponse:
    """A document of any size, by way of the disk once it is large. With a `name`, a browser saves it."""
    file = SpooledTemporaryFile(2**22, "w+", encoding="utf-8", errors="replace", newline="")  # noqa: SIM115
    write(cast("TextIO", file))

    def chunks() -> Iterator[str]:
        with file:
            file.seek(0)
            yield from iter(lambda: file.read(2**18), "")

    headers = {"Content-Disposition": f'attachment; filename="{quote(name)}"'} if name else {}
    return StreamingResponse(chunks(), media_type=media_type, headers=headers)
