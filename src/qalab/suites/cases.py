"""Turns a suite's entries and its case files' rows into cases."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

from msgspec import UNSET
from msgspec.structs import replace

from qalab.config.capabilities import capabilities_of
from qalab.config.documents import Node
from qalab.config.files import is_file
from qalab.core.case import Case, CheckSpec, ModelFault, Scene, Simulation, ToolFault, Turn, UserScript
from qalab.core.codec import as_text, decode, digest
from qalab.core.errors import ConfigError
from qalab.core.plurals import plural
from qalab.core.suite import Variant
from qalab.core.transcript import Transcript
from qalab.suites.case_files import read_rows
from qalab.suites.checks import check_class, read_checks
from qalab.suites.columns import Columns, lacks_input, without_input
from qalab.suites.demands import Demands
from qalab.suites.forms import CaseForm, TurnForm
from qalab.suites.golden import UnreadFields, with_golden
from qalab.suites.unsupported import UNSUPPORTED

T = TypeVar("T")

_AT_ONCE = 32
_OF_THE_SCENE = frozenset(Scene.__struct_fields__)


def read_cases(
    node: Node,
    shared_checks: tuple[CheckSpec, ...],
    variant: Variant,
    columns: Node | None = None,
    notes: list[str] | None = None,
    demands: Demands | None = None,
) -> Iterator[Case]:
    """`node` holds cases and paths of case files. `notes` gathers what is doubtful in each file, and `demands` what
    the cases ask of the target.
    """
    seen: dict[tuple[str, int], int | None] = {}
    copies: dict[tuple[str, int], int] = {}
    named = columns or Node(None, node.file)
    known, inputless, unread = Columns(named), dict[Path, str](), UnreadFields()
    for entry, form in _ahead((entry, entry.fill(CaseForm)) for entry in _ahead(_entries(node, known))):
        case = _read_case(entry, form, shared_checks, variant)
        # A labelled example, which takes no notes, is held to the given checks alone.
        if case.golden and notes is not None:
            case = unread.honoured(case, is_in_suite=entry.file == node.file)
        if demands:
            demands.add_case(entry, case)
        if form.input is None and entry.file != node.file and lacks_input(entry.value):
            inputless.setdefault(entry.file, without_input(entry))
        key = (case.id, case.repeat or 0)
        if form.id is None:
            copies[key] = copies.get(key, 0) + 1
            if copies[key] > 1:
                case = replace(case, id=f"{case.id}-{copies[key]}")
        elif key in seen:
            hint = "Give each case its own id" + (", or each row its own repeat" if case.repeat is not None else "")
            raise entry.error(
                f"the id {case.id!r} is already used{f' on line {seen[key]}' if seen[key] else ''}. {hint}"
            )
        else:
            seen[key] = entry.line
        yield case
    known.check_all_seen(named)
    if notes is not None:
        notes += [*inputless.values(), *known.notes.values(), *unread.notes()]


def _ahead(items: Iterator[T]) -> Iterator[T]:
    """Makes several at once: the processor repeats one short step a quarter faster than it takes turns with others.

    An error still comes after the items before it.
    """
    while True:
        batch: list[T] = []
        try:
            batch.extend(islice(items, _AT_ONCE))
        finally:
            yield from batch
        if not batch:
            return


def _entries(node: Node, columns: Columns) -> Iterator[Node]:
    for entry in node.items():
        if not isinstance(entry.value, str):
            yield entry
        elif is_file(path := entry.file.parent / entry.value):
            yield from read_rows(path, columns)
        else:
            raise entry.error(f"no such case file: {entry.value}. A case itself is written as 'input: ...'")


def _read_case(node: Node, form: CaseForm, shared_checks: tuple[CheckSpec, ...], variant: Variant) -> Case:
    if form.messages or form.vars or any(isinstance(value, dict | list) for value in form.metadata.values()):
        _check_no_stray_checks(node)
    is_recorded = capabilities_of(variant).is_recorded
    if form.vars and form.input is None and form.turns is None and (is_recorded or variant.template is not None):
        form = form.model_copy(update={"input": _summary(form.vars)})
    turns = _turns(node, form)
    given = tuple(turn.input for turn in turns) if is_recorded else None
    recording = _recording(node, form, turns)
    if recording:
        scripted = [turn.checks for turn in turns] + [()] * len(recording.exchanges)
        if len(turns) > len(recording.exchanges):
            raise node.error(
                f"the case has {plural(len(turns), 'turn')}, but its recording has {len(recording.exchanges)}"
            )
        turns = tuple(
            Turn(exchange.input, checks) for exchange, checks in zip(recording.exchanges, scripted, strict=False)
        )
    is_unasked = not turns or (not is_recorded and form.input is None and form.turns is None and form.messages is None)
    if form.repeat is not None and not (recording or is_recorded):
        raise node.child("repeat").error(
            "repeat: it numbers a recorded answer. For more trials, give 'repeat' to the suite"
        )
    if form.resume_from and recording:
        raise node.error("give 'resume_from', or a recorded answer, not both")
    if is_unasked and not form.resume_from:
        raise node.error("the case has no 'input' or 'turns'")
    resuming = [form.resume_from.messages] if form.resume_from else []
    case = Case(
        id=form.id or f"case-{digest([[turn.input for turn in turns], form.context, *resuming])[:10]}",
        turns=turns,
        checks=shared_checks + _own_checks(node.child("checks"), shared_checks) if form.checks else shared_checks,
        scene=_scene(form, recording if is_recorded else None),
        expected=form.expected,
        alternatives=tuple(form.alternatives),
        tags=tuple(dict.fromkeys(form.tags)),
        category=form.category,
        origin=form.origin,
        metadata=form.metadata,
        repeat=(form.repeat or 0) if is_recorded else None,
        min_score=form.min_score,
        given=given,
    )
    if form.turns or not form.expected:
        case = _with_answers_placed(node, form, case)
    case = with_golden(node, form, case, len(shared_checks))
    if form.resume_from:
        from qalab.suites.resuming import resumed

        case = resumed(case, form.resume_from, node.child("resume_from"))
    _check_sound(node, case, variant)
    return case


def _scene(form: CaseForm, recording: Transcript | None) -> Scene:
    if recording is None and _OF_THE_SCENE.isdisjoint(form.model_fields_set):
        return Scene()
    return Scene(
        context=tuple(form.context),
        system_note=form.system_note,
        tool_results=form.tool_results,
        recording=recording,
        vars=form.vars,
        state=form.state,
        faults=tuple(ToolFault(tool, **dict(fault)) for tool, faults in form.faults.items() for fault in faults),
        model_faults=tuple(ModelFault(**dict(fault)) for fault in form.model_faults),
    )


def _reads_expected(spec: CheckSpec) -> bool:
    return check_class(spec.name)[0].needs_expected(spec.value)


def _with_answers_placed(node: Node, form: CaseForm, case: Case) -> Case:
    """The checks that read `expected` also read each turn's own. An answer that was dropped takes them with it."""
    readers, turns = tuple(filter(_reads_expected, case.checks)), list(case.turns)
    answers = {index: turn.expected.strip() for index, turn in enumerate(form.turns or ()) if turn.expected}
    for index, answer in answers.items():
        specs = (*turns[index].checks, *readers)
        filled = (_given(spec, answer, node) if _reads_expected(spec) else spec for spec in specs)
        turns[index] = replace(turns[index], checks=tuple(filled))
    if not case.answers and (answers or any(spec.name == UNSUPPORTED for spec in case.checks)):
        case = replace(case, checks=tuple(spec for spec in case.checks if spec not in readers))
    return replace(case, turns=tuple(turns))


def _given(spec: CheckSpec, answer: str, node: Node) -> CheckSpec:
    value = spec.value | {"text": answer} if isinstance(spec.value, dict) else answer
    return read_checks(Node({spec.name: value}, node.file, node.line))[0]


def _own_checks(node: Node, shared: tuple[CheckSpec, ...]) -> tuple[CheckSpec, ...]:
    own = read_checks(node)
    if not any(spec.name == "policy" for spec in own):
        return own
    from qalab.suites.policies import without_repeats

    return tuple(without_repeats(node, own, shared))


def _summary(values: dict[str, object]) -> str:
    """What stands for the input of a case that has only variables."""
    lines = {name: as_text(value) for name, value in values.items() if not name.startswith("__")}
    return "\n".join(text if len(lines) == 1 else f"{name}: {text}" for name, text in lines.items())


def _check_no_stray_checks(node: Node) -> None:
    """Where any key is allowed, checks that are indented too far would be dropped without a word."""
    metadata = node.child("metadata")
    holders = [("metadata", metadata), ("vars", node.child("vars"))]
    holders += [*(("messages", message) for message in node.child("messages").items())]
    holders += ((key, metadata.child(key)) for key in metadata.value or ())
    for name, holder in holders:
        if isinstance(holder.value, dict) and isinstance(holder.value.get("checks"), list | dict):
            raise holder.child("checks").error(f"'checks' is indented under {name!r}, where it would check nothing")


def _turns(node: Node, form: CaseForm) -> tuple[Turn, ...]:
    if form.turns is None:
        return () if form.input is None else (Turn(form.input),)
    if form.input is not None:
        raise node.error("give 'input' or 'turns', not both")
    entries = node.child("turns").items()
    return tuple(map(_turn, entries, form.turns))


def _turn(node: Node, form: TurnForm) -> Turn:
    checks, user = read_checks(node.child("checks")), form.simulate
    if (form.input is None) == (user is None):
        raise node.error("a turn has either 'input' or 'simulate'")
    if user is None:
        return Turn(form.input or "", checks)
    script = decode(UserScript, user.script.model_dump()) if user.script else UNSET
    if script and user.persona and not script.reworded:
        raise node.error("a script has no use for a 'persona', unless it is 'reworded'")
    simulation = Simulation(persona=user.persona, max_turns=user.max_turns, cap_decides=user.cap_decides, script=script)
    return Turn(user.goal, checks, simulation)


def _recording(node: Node, form: CaseForm, turns: tuple[Turn, ...]) -> Transcript | None:
    if form.trace is not None:
        from qalab.suites.traces import read_recording

        if form.messages is not None:
            raise node.error("give 'messages' or 'trace', not both")
        return read_recording(node.child("trace"), [turn.input for turn in turns], form.response)
    if form.messages is None and form.response is None:
        return None
    from qalab.messages.turns import from_messages, from_response

    if form.messages is not None:
        try:
            recording = from_messages(form.messages)
        except ConfigError as error:
            raise node.child("messages").error(error.problem) from None
        if form.response is not None and from_response("", form.response).reply != recording.reply:
            raise node.error("'response' is not the last reply in 'messages'. Give one of the two")
        return recording
    if len(turns) > 1:
        raise node.error("'response' records one turn. Record several as 'messages'")
    return from_response(turns[0].input if turns else "", form.response or "")


def _check_sound(node: Node, case: Case, variant: Variant) -> None:
    if capabilities_of(variant).is_recorded and any(turn.simulation for turn in case.turns):
        raise node.error("a recording cannot answer a simulated user")
    if not (checks := case.all_checks()):
        raise node.error(
            f"the case {case.id!r} has no checks, so nothing could fail. Add 'checks' to it or to the suite"
        )
    if not case.expected and (spec := next(filter(_reads_expected, checks), None)):
        raise node.error(f"{spec.name} has no value, and the case {case.id!r} has no 'expected' to read")
    if "must_not_call" in [spec.name for spec in checks]:
        _check_can_pass(node, case)


def _check_can_pass(node: Node, case: Case) -> None:
    for scope in (case.checks, *(turn.checks for turn in case.turns)):
        forbidden = [tool for spec in scope if spec.name == "must_not_call" for tool in spec.value]
        if both := [tool for spec in scope if spec.name == "must_call" for tool in spec.value if tool in forbidden]:
            raise node.error(f"{both[0]} is under both must_call and must_not_call, so the case could never pass")
