"""A trial's own page, on which people label it, and the page of a run's labels."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Response
from msgspec import Struct
from msgspec.structs import replace

from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.labs.testgen.pycode.measurement import generation_in
from qalab.labs.testgen.report import describe_run
from qalab.reports.html import MOST_A_TRIAL
from qalab.reports.wording import verdict_name
from qalab.store import browsing
from qalab.store.database import Store
from qalab.store.labels import Label, key_of, load_labels, remove_label, save_labels
from qalab.web.forms import Posted
from qalab.web.site import MAX_SAMPLE, Here, RunView, page, run_url, see

Position = Annotated[int, Path(ge=0, lt=2**63)]
Sample = Annotated[int, Query(ge=0, le=MAX_SAMPLE)]

router = APIRouter()


class Question(Struct, frozen=True):
    """Something to label, with the `outcome` that it was given, and the label that it has, if any."""

    about: Label
    outcome: Outcome | None
    label: Label | None


def _trial(store: Store, run_id: str, position: int) -> Trial:
    if (trial := store.trial(run_id, position)) is None:
        raise HTTPException(404, "the run has no such trial")
    return trial


def _questions(store: Store, run_id: str, trial: Trial) -> list[Question]:
    """The whole trial, and then each of its verdicts. Generated tests are good or bad, whatever their verdicts."""
    whole = Label(*key_of(trial.scorecard()), good=True)
    given = {(each.about, each.item): each for each in load_labels(store, run_id) if each.trial == whole.trial}
    asked = [(replace(whole, about="test"), None) if generation_in(trial.transcript) else (whole, trial.outcome)]
    asked += [(replace(whole, item=verdict_name(verdict)), verdict.outcome) for verdict in trial.verdicts]
    return [Question(about, outcome, given.get((about.about, about.item))) for about, outcome in asked]


def _order(store: Store, viewed: RunView, sample: int) -> list[int]:
    """The trials that Next goes through: the sample as it was drawn, or else all, failures first."""
    if sample:
        return [viewed.positions[key] for key in viewed.draw[:sample]]
    return browsing.find_trials(store, viewed.run.id)


@router.get("/runs/{run_id}/trials/{position}")
def trial_page(site: Here, run_id: str, position: Position, sample: Sample = 0) -> Response:
    viewed = site.viewed(run_id)
    with site.store() as store:
        trial, order = _trial(store, run_id, position), _order(store, viewed, sample)
        if position not in order:
            return see(run_url(run_id, "trials", position))
        questions = _questions(store, run_id, trial)
    return page(
        "trial",
        run=viewed.run,
        position=position,
        trial=viewed.entry(trial, MOST_A_TRIAL),
        tests=describe_run([trial], None).data["results"],
        questions=questions,
        sample=sample,
        order=order,
    )


@router.post("/runs/{run_id}/trials/{position}")
def label(site: Here, run_id: str, position: Position, posted: Posted, sample: Sample = 0) -> Response:
    """In a sample, an answer on the whole trial leads to the next."""
    viewed, answer = site.viewed(run_id), posted.get("answer")
    with site.store() as store:
        questions = {
            str(at): each for at, each in enumerate(_questions(store, run_id, _trial(store, run_id, position)))
        }
        if (question := questions.get(posted.get("question", ""))) is None or answer not in ("good", "bad", "none"):
            raise HTTPException(422, "that is not one of this trial's questions and answers")
        about, order = question.about, _order(store, viewed, sample) if sample else []
        # A verdict that someone picked out is no random draw, even in a trial that is.
        is_drawn = position in order and not about.item
        if answer == "none":
            remove_label(store, run_id, about)
        else:
            sampled = is_drawn or bool(question.label and question.label.sampled)
            note = site.redactor.text(posted.get("note", "")[:2_000])
            save_labels(store, run_id, [replace(about, good=answer == "good", sampled=sampled, note=note)])
    if not is_drawn or answer == "none":
        return see(run_url(run_id, "trials", position, sample=sample) + f"#question-{posted['question']}")
    rest = order[order.index(position) + 1 :]
    return see(run_url(run_id, *(("trials", rest[0]) if rest else ("review",)), sample=sample))


@router.get("/runs/{run_id}/sample")
def begin_sample(site: Here, run_id: str, sample: Sample = 20) -> Response:
    """At its first trial that has no label yet."""
    viewed = site.viewed(run_id)
    with site.store() as store:
        done = {each.trial for each in load_labels(store, run_id) if each.sampled and not each.item}
    left = [viewed.positions[key] for key in viewed.draw[:sample] if key not in done]
    return see(run_url(run_id, *(("trials", left[0]) if left else ("review",)), sample=sample))


@router.get("/runs/{run_id}/review")
def review(site: Here, run_id: str, sample: Sample = 20, number: Annotated[int, Query(alias="page")] = 1) -> Response:
    viewed = site.viewed(run_id)
    with site.store() as store:
        labels = [each for each in load_labels(store, run_id) if each.trial in viewed.positions]
        paged, rows = browsing.Page.within(number, len(labels)), []
        for each in labels[paged.span]:
            trial = _trial(store, run_id, at := viewed.positions[each.trial])
            outcomes = (verdict.outcome for verdict in trial.verdicts if each.item in ("", verdict_name(verdict)))
            rows.append((at, Question(each, None if each.about == "test" else Outcome.worst(outcomes), each)))
    most = min(viewed.result.summary.trials, MAX_SAMPLE)
    sampled = sum(each.sampled and not each.item for each in labels)
    return page("review", run=viewed.run, rows=rows, paged=paged, sample=min(sample, most), most=most, sampled=sampled)
