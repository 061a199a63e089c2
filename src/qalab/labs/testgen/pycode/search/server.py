"""In the sandbox: searches for one function's examples, or plays examples again."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pprint import pformat
from time import process_time
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from qalab.core.codec import decode
from qalab.labs.testgen.pycode.examples import Claim, Findings, Suspicion
from qalab.labs.testgen.pycode.loading import describe, load
from qalab.labs.testgen.pycode.mutants import further_mutants, mutants_of
from qalab.labs.testgen.pycode.search.calling import Result, is_close
from qalab.labs.testgen.pycode.search.choosing import Chooser
from qalab.labs.testgen.pycode.search.exploring import Explorer
from qalab.labs.testgen.pycode.search.hints import read_hints, vocabulary
from qalab.labs.testgen.pycode.search.probing import Subject
from qalab.labs.testgen.pycode.search.sampling import Sampler
from qalab.labs.testgen.pycode.source import Source
from qalab.sandbox.server import Emit, serve, take_output

EXPLORING_TRIES, HUNTING_TRIES, FURTHER_MUTANTS = 4000, 2500, 250


def search(subject: Subject, source: Source, claims: Sequence[Claim], seconds: float) -> Iterator[Findings]:
    """Better findings after each stage, so that a mutant which takes the process down loses only the later ones."""
    sampler, start = Sampler(subject, source.import_name), process_time()
    explorer = Explorer(subject, read_hints(source), sampler)
    suspicions = tuple(each for claim in claims if (each := _weigh(claim, subject, explorer)))
    yield Findings(suspicions=suspicions)
    explorer.settle_types(start + 0.15 * seconds)
    explorer.explore(EXPLORING_TRIES, start + 0.4 * seconds)
    if sampler.is_erratic or not explorer.samples:
        why = "gives other results for the same input" if sampler.is_erratic else "took no input that the search made"
        yield Findings((), suspicions, (f"{subject.name} {why}, so nothing of it is pinned.", *sampler.endless()))
        return
    samples, scored = explorer.samples, mutants_of(source)
    chooser = Chooser(subject, scored)

    def findings() -> Findings:
        return Findings(tuple(sample.example for sample in chooser.choose(samples)), suspicions)

    yield findings()
    chooser.try_mutants(scored, samples, start + 0.6 * seconds)
    yield findings()
    chooser.try_mutants(further_mutants(source, FURTHER_MUTANTS), samples, start + 0.8 * seconds)
    for sample in chooser.hunt(explorer.more(HUNTING_TRIES, start + seconds)):
        samples.append(sample)
    yield (found := findings())
    yield found + Findings(notes=sampler.endless())


def _weigh(claim: Claim, subject: Subject, explorer: Explorer) -> Suspicion | None:
    """Takes the claim's input as a sample, and tells if the function does not do as it says."""
    try:
        arguments = _arguments(claim.call, subject)
    except Exception:  # It names something of its test's own, or does not fit the function.
        return None
    twins = [sample for sample in explorer.samples if repr(sample.arguments) == repr(arguments)]
    sample = twins[0] if twins else explorer.adopt(arguments, claim)
    if sample and claim.is_tested:
        sample.claim = claim
    try:
        expected = eval(claim.expected or "", dict(vars(subject.module)))
    except Exception:
        return None
    result = sample.result if sample else subject.call(arguments)
    if claim.is_tested or result.effect in ("hangs", "changes"):
        return None
    if claim.by == "model" and not sample and isinstance(result.value, TypeError | AttributeError):
        return None  # The model took the function for one of other types.
    if _agrees(result, expected, raises=claim.raises):
        if sample and not sample.example.stated_by:
            sample.example = replace(sample.example, stated_by=claim.by)
        return None
    if sample and claim.by == "docstring":
        explorer.samples.remove(sample)
    elif sample and not sample.example.stated_by:
        sample.example = replace(sample.example, disputed=claim.expected)
    found = f"it raises {describe(result.value)}" if result.effect == "raises" else f"it gives {result.value!r:.200}"
    call = result.frame.format(claim.call)
    return Suspicion(claim.by, call, str(claim.expected), found, claim.raises)


def _agrees(result: Result, expected: Any, *, raises: bool) -> bool:
    if raises:
        return result.effect == "raises" and isinstance(expected, type | tuple) and isinstance(result.value, expected)
    return result.effect == "returns" and is_close(result.value, expected)


def _arguments(call: str, subject: Subject) -> tuple[Any, ...]:
    bound = eval(call, vars(subject.module) | {subject.name: inspect.signature(subject.function).bind})
    bound.apply_defaults()
    given = ((each, bound.arguments[each.name]) for each in subject.parameters)
    return tuple(list(value) if each.kind is each.VAR_POSITIONAL else value for each, value in given)


def _replay(subject: Subject, call: str, imports: Sequence[str]) -> tuple[str, str, str]:
    """The call, its result as it comes, and its result with a list's items in order."""
    exec("\n".join(imports), vars(subject.module))
    value = subject.call(_arguments(call, subject)).value
    # Narrow, pformat sorts sets as well as dicts, whose order no test sees.
    shown = ordered = pformat(value, width=1)
    with suppress(TypeError):
        ordered = repr(sorted(value)) if isinstance(value, list) else shown
    return call, shown, ordered


def _handle(request: dict[str, Any], emit: Emit) -> None:
    source = decode(Source, request["source"])
    try:
        subject = Subject(load(source.text, source.module, source.dotted), source)
    except BaseException as error:
        return emit({"unloaded": describe(error)})
    if "calls" in request:
        for call, imports in request["calls"]:
            emit({"replayed": _replay(subject, call, imports)})
        return None
    for findings in search(subject, source, decode(list[Claim], request["claims"]), request["seconds"]):
        emit({"found": to_builtins(findings)})
    return None


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    vocabulary()
    serve(_handle, take_output())
