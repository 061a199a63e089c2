"""A trial's own page, on which people label it, and the page of a run's labels."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from msgspec import Struct
from msgspec.structs import replace

from qalab.config.capabilities import capabilities_of
from qalab.core.codec import encode
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.labs.testgen.pycode.measurement import generation_in
from qalab.labs.testgen.report import describe_run
from qalab.reports.html import MOST_A_TRIAL
from qalab.reports.wording import agent_name, verdict_name, verdict_names
from qalab.store import browsing
from qalab.store.database import Store
from qalab.store.labels import Label, key_of, load_labels, remove_label, save_labels
from qalab.web.forms import Filtered, Number, Posted, TrialFilter
from qalab.web.site import MAX_SAMPLE, CurrentSite, RunView, page, redirect, run_url

SAMPLE = 20
MAX_NOTE = 2_000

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
    named = zip(trial.verdicts, verdict_names(trial.verdicts), strict=True)
    asked += [(replace(whole, item=name), verdict.outcome) for verdict, name in named]
    return [Question(about, outcome, given.get((about.about, about.item))) for about, outcome in asked]


def _note_key(whole: Question) -> str:
    """A trial's note is kept under this too, since it may have no label yet."""
    return f"note:{encode(whole.about.trial)}"


def _note(store: Store, run_id: str, whole: Question) -> str:
    return whole.label.note if whole.label else store.state(run_id, _note_key(whole)) or ""


def _order(store: Store, viewed: RunView, sample: int, shown: TrialFilter) -> list[int]:
    """The trials that Next goes through: the sample as it was drawn, or else those that the filter lists."""
    if sample:
        return [viewed.positions[key] for key in viewed.draw[:sample]]
    return viewed.find(store, shown)


@router.get("/runs/{run_id}/trials/{position}")
def trial_page(site: CurrentSite, run_id: str, position: Position, shown: Filtered, sample: Sample = 0) -> Response:
    viewed = site.viewed(run_id)
    with site.store() as store:
        trial, order = _trial(store, run_id, position), _order(store, viewed, sample, shown)
        if position not in order:
            return redirect(run_url(run_id, "trials", position))
        questions = _questions(store, run_id, trial)
        note = _note(store, run_id, questions[0])
    variant = next((each for each in viewed.run.variants if each.name == trial.variant), viewed.run.variants[0])
    entry = viewed.entry(trial, MOST_A_TRIAL)
    return page(
        "trial",
        run=viewed.run,
        position=position,
        trial=entry,
        played=trial,
        facts={"Model" if capabilities_of(variant).sees_all_sources else "Agent": agent_name(variant)} | entry.facts,
        prompt=variant.system_prompt,
        tests=describe_run([trial]).data["results"],
        questions=questions,
        note=note,
        sample=sample,
        query={"sample": sample} | shown.model_dump(),
        order=order,
    )


@router.post("/runs/{run_id}/trials/{position}")
def label(
    site: CurrentSite,
    request: Request,
    run_id: str,
    position: Position,
    posted: Posted,
    shown: Filtered,
    sample: Sample = 0,
) -> Response:
    """The note is kept with any answer, or with none. In a sample, an answer on the whole trial leads to the next."""
    viewed, answer = site.viewed(run_id), posted.get("answer")
    number, query = posted.get("question") or request.query_params.get("question", "0"), shown.model_dump()
    with site.store() as store:
        questions = _questions(store, run_id, _trial(store, run_id, position))
        if number not in map(str, range(len(questions))) or answer not in ("good", "bad", "none", None):
            raise HTTPException(422, "that is not one of this trial's questions and answers")
        question, whole = questions[int(number)], questions[0]
        about, order = question.about, _order(store, viewed, sample, shown) if sample else []
        # A verdict that someone picked out is no random draw, even in a trial that is.
        is_drawn = position in order and not about.item
        earlier = _note(store, run_id, whole)
        note = site.redactor.text(posted["note"][:MAX_NOTE]) if "note" in posted else earlier
        store.save_state(run_id, _note_key(whole), note)
        # A label from a sheet may have a note of its own.
        noted = [each.label for each in questions if each.label and each.label.note == earlier]
        save_labels(store, run_id, [replace(each, note=note) for each in noted])
        if answer == "none":
            remove_label(store, run_id, about)
        elif answer:
            save_labels(store, run_id, [replace(about, good=answer == "good", sampled=is_drawn, note=note)])
    if not is_drawn or answer in ("none", None):
        return redirect(run_url(run_id, "trials", position, sample=sample, **query) + f"#question-{number}")
    rest = order[order.index(position) + 1 :]
    return redirect(run_url(run_id, *(("trials", rest[0]) if rest else ("review",)), sample=sample))


def _unlabelled(store: Store, viewed: RunView) -> list[int]:
    """The places in the draw of the trials that have no label yet."""
    done = {each.trial for each in load_labels(store, viewed.run.id) if each.sampled and not each.item}
    return [place for place, key in enumerate(viewed.draw) if key not in done]


@router.get("/runs/{run_id}/sample")
def begin_sample(site: CurrentSite, run_id: str, sample: Sample = SAMPLE) -> Response:
    """At its first trial that has no label yet. A sample that is all labelled grows."""
    viewed = site.viewed(run_id)
    with site.store() as store:
        if not (left := _unlabelled(store, viewed)):
            return redirect(run_url(run_id, "review"))
    size = sample if left[0] < sample else min(left[0] + SAMPLE, len(viewed.draw))
    return redirect(run_url(run_id, "trials", viewed.positions[viewed.draw[left[0]]], sample=size))


@router.get("/runs/{run_id}/review")
def review(site: CurrentSite, run_id: str, sample: Sample = SAMPLE, number: Number = 1) -> Response:
    viewed = site.viewed(run_id)
    with site.store() as store:
        labels = [each for each in load_labels(store, run_id) if each.trial in viewed.positions]
        paged, rows, left = browsing.Page.within(number, len(labels)), [], _unlabelled(store, viewed)
        for each in labels[paged.span]:
            verdicts = _trial(store, run_id, at := viewed.positions[each.trial]).verdicts
            named = zip(verdicts, verdict_names(verdicts), strict=True)
            outcomes = (verdict.outcome for verdict, name in named if each.item in ("", name, verdict_name(verdict)))
            rows.append((at, Question(each, None if each.about == "test" else Outcome.worst(outcomes), each)))
    most, sampled = len(viewed.draw), sum(each.sampled and not each.item for each in labels)
    size = min(sample if left and left[0] < sample else sampled + SAMPLE, most)
    return page("review", run=viewed.run, rows=rows, paged=paged, sample=size, most=most, sampled=sampled, left=left)
