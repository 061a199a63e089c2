"""The HTML report: one file that needs no network. Its script only filters and pages the trials."""

from __future__ import annotations

import hashlib
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from importlib.resources import files
from pathlib import Path, PurePath
from typing import Any, TextIO

from msgspec.structs import replace

from qalab.core.codec import encode
from qalab.core.trial import Trial
from qalab.reports.console import one_line, printable
from qalab.reports.excerpts import pieces
from qalab.reports.findings import names_by_case, positions_to_show
from qalab.reports.html_overview import overview, templates
from qalab.reports.html_trials import LineEntry, trial_entry
from qalab.reports.result import Result
from qalab.reports.trial_text import artifacts_of
from qalab.reports.wording import broken_rules, trial_name
from qalab.runtime.artifacts import FOLDER
from qalab.store import browsing
from qalab.store.database import Store

TEXT_IN_ALL = 30_000_000
"""Characters of transcripts, shared evenly by the trials, within these bounds for each."""
LEAST_A_TRIAL, MOST_A_TRIAL = 1_000, 100_000
SCAN_TRIALS, TEXT_OF_A_SCAN = 120, 480_000
"""A scan's page is about its causes, and must open at once however many conversations there are."""
PICTURES_IN_ALL = 100_000_000
"""Bytes of screenshots."""
REPLAYS_SHOWN = 100


def write(result: Result, file: TextIO) -> None:
    _write(result, file, only_comparison=False)


def write_comparison(result: Result, file: TextIO) -> None:
    _write(result, file, only_comparison=True)


def _write(result: Result, file: TextIO, *, only_comparison: bool) -> None:
    is_scan, total = result.run.traits.groups_failures, result.summary.trials
    chosen = positions_to_show(result, SCAN_TRIALS) if is_scan and total > SCAN_TRIALS else None
    shown = total if chosen is None else len(chosen)
    room = min(max((TEXT_OF_A_SCAN if is_scan else TEXT_IN_ALL) // max(shown, 1), LEAST_A_TRIAL), MOST_A_TRIAL)
    pictures, earlier = dict[str, None](), _earlier_replies(result)
    causes = names_by_case(result)
    with closing(Store(result.home)) as store:
        replay = replay_of(store, result, REPLAYS_SHOWN, room)
    pictures |= dict.fromkeys(replay["screenshots"] if replay else ())
    style, script = _part("report.css"), _part("controls.js") + _part("report.js")
    page = (
        templates()
        .get_template("report.html")
        .generate(
            head=overview(result, only_comparison=only_comparison),
            trials=(_embedded(result, trial, room, pictures, earlier, causes) for trial in _trials(result, chosen)),
            replay=replay,
            shown=shown,
            total=total,
            pictures=_pictures(result.home, pictures),
            style=style,
            style_hash=_hash(style),
            script=script,
            script_hash=_hash(script),
        )
    )
    file.writelines(map(printable, page))


def replay_of(store: Store, result: Result, most: int, room: int) -> dict[str, Any] | None:
    """The cards of the earlier failures that the run asked again, by position, if the store holds that part of it."""
    regression = result.data_of("regression")
    if regression is None or store.find_run(run_id := regression["run"]) is None:
        return None
    played, found = Result(result.home, run_id), browsing.find_trials(store, run_id)
    trials = {at: trial for at in found[:most] if (trial := store.trial(run_id, at))}
    cards = {
        at: replace(trial_entry(trial, trial_name(played, trial), room), gist=one_line(trial.case.turns[-1].input))
        for at, trial in trials.items()
    }
    screenshots = [path for trial in trials.values() for path in _screenshots(trial)]
    return {"id": run_id, "trials": cards, "total": len(found), "screenshots": screenshots}


def _screenshots(trial: Trial) -> Iterator[str]:
    return (each.path for each in artifacts_of(trial) if each.kind == "screenshot")


def _trials(result: Result, positions: list[int] | None) -> Iterator[Trial]:
    if positions is None:
        yield from result.trials()
        return
    with closing(Store(result.home)) as store:
        yield from filter(None, (store.trial(result.run.id, position) for position in positions))


def _part(name: str) -> str:
    return files("qalab.reports").joinpath("static", name).read_text(encoding="utf-8")


def _hash(inline: str) -> str:
    return b64encode(hashlib.sha256(inline.encode()).digest()).decode()


def _earlier_replies(result: Result) -> dict[tuple[str, str], str]:
    """The baseline's, by case and variant, where a verdict has changed and the same store holds that run."""
    changed = {(each.case, each.variant) for each in result.diff.changes} if result.diff else set()
    if not result.diff or not changed:
        return {}
    with closing(Store(result.home)) as store:
        places = browsing.positions(store, printable(result.diff.before))
        wanted = {key[:2]: at for key, at in places.items() if not key[2] and {key[:2], (key[0], "")} & changed}
        trials = {key: store.trial(result.diff.before, at) for key, at in wanted.items()}
    is_lone = not result.variants
    return {(case, "" if is_lone else name): each.reply for (case, name), each in trials.items() if each and each.reply}


def _pictures(home: Path, paths: Iterable[str]) -> Iterator[str]:
    """Entries of a JSON object, for as many as there is room for. `paths` is read only once the trials are written."""
    room = PICTURES_IN_ALL
    for path in paths:
        # Only the last part is taken, since a result file can come from anywhere.
        file = home / FOLDER / PurePath(path).name
        if file.suffix == ".png" and file.is_file() and (room := room - file.stat().st_size) >= 0:
            yield encode(path).replace("<", "\\u003c") + f':"{b64encode(file.read_bytes()).decode()}"'


def _embedded(
    result: Result,
    trial: Trial,
    room: int,
    pictures: dict[str, None],
    earlier: Mapping[tuple[str, str], str],
    causes: Mapping[str, list[str]],
) -> str:
    """The trial's card, after what it is filtered by. Nothing in it can end its script element."""
    entry = trial_entry(trial, trial_name(result, trial), room)
    pictures |= dict.fromkeys(_screenshots(trial))
    if reply := earlier.get((trial.case.id, trial.variant if result.variants else "")):
        entry.lines.append(
            LineEntry(speaker="before", pieces=list(pieces(reply, (), room)), label="The baseline's reply")
        )
    draw: Any = templates().get_template("parts.html").module
    keys = {
        "name": entry.name,
        "outcome": [entry.outcome],
        "category": [trial.case.category],
        "tag": trial.case.tags,
        "variant": [trial.variant] if result.variants else [],
        "mode": entry.modes,
        "cause": causes.get(trial.case.id, []),
        "rule": broken_rules(trial.verdicts),
    }
    head = encode(keys).replace("<", "\\u003c")
    return f"[{head},{encode(str(draw.trial_card(entry)))}]"
