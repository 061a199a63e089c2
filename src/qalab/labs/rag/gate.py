"""The gate of a suite that is scored by the RAG rubric: general rules, which the environment can override."""

from __future__ import annotations

from contextlib import suppress

from msgspec.structs import replace

from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.core.knowledge import TRAP
from qalab.core.suite import Gate, Source
from qalab.suites.checks import check_class
from qalab.suites.golden import RUBRIC

DEFAULT_MINIMUM = 0.8
GROUNDEDNESS, SCHEMA = f"{RUBRIC}.groundedness", f"{RUBRIC}.schema_validity"
NO_INVENTION = f"{RUBRIC}.no_hallucination"


def rubric_gate(written: Gate, cases: Source, *, is_default: bool) -> Gate:
    parts, has_traps, has_other_checks = set[str](), False, False
    for case in cases:
        has_traps |= TRAP in case.tags
        for spec in case.all_checks():
            if spec.name == RUBRIC:
                parts.update(f"{RUBRIC}.{part}" for part in check_class(RUBRIC)[0].parts(spec.value))
            else:
                has_other_checks = True
    gate, minimums, settings = written, dict(written.min_check_scores), Settings.load()
    if is_default:
        # A mean must not swallow the failure of a check that the user added.
        gate = Gate(1.0 if has_other_checks else 0.0, (TRAP,) if has_traps else (), min_score=DEFAULT_MINIMUM)
        minimums = {GROUNDEDNESS: DEFAULT_MINIMUM, SCHEMA: 1.0, NO_INVENTION: 1.0}
    if (groundedness := _share(settings, "EVAL_MIN_GROUNDEDNESS")) is not None:
        minimums[GROUNDEDNESS] = groundedness
    if (needs_schema := settings.switch("EVAL_REQUIRE_SCHEMA_VALIDITY")) is not None:
        minimums[SCHEMA] = 1.0
    dropped = ({GROUNDEDNESS, SCHEMA, NO_INVENTION} - parts) | ({SCHEMA} if needs_schema is False else set())
    overall = _share(settings, "EVAL_MIN_SCORE")
    return replace(
        gate,
        min_score=gate.min_score if overall is None else overall,
        min_check_scores={name: minimum for name, minimum in minimums.items() if name not in dropped},
    )


def _share(settings: Settings, name: str) -> float | None:
    if (text := settings.get(name)) is None:
        return None
    with suppress(ValueError):
        if 0 <= (share := float(text)) <= 1:
            return share
    raise ConfigError(f"{name} must be a number from 0 to 1, as in 0.8, not {text!r}")
