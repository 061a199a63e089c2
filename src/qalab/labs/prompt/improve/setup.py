"""What `improve` is asked to do, checked before anything is called."""

from __future__ import annotations

import dataclasses
from pathlib import Path

from msgspec.structs import replace

from qalab.config.capabilities import capabilities_of
from qalab.config.files import check_writable
from qalab.config.options import File
from qalab.config.overwriting import is_same_file
from qalab.core.errors import ConfigError
from qalab.core.protocols import Target
from qalab.core.suite import Suite, Variant
from qalab.labs.prompt.improve.outcomes import question_of
from qalab.labs.prompt.improve.splits import (
    CALLS_A_PROBE,
    CHOSEN_ON,
    LEAST_CHOSEN_ON,
    Splits,
    held_out_size,
    suite_warning,
)
from qalab.labs.prompt.improve.verdict import ORIGINAL
from qalab.labs.prompt.probe import ProbeSetup, author_of, without_probes
from qalab.runs.execute import estimate_run, prepare_suite
from qalab.runs.session import Invocation, RunSession
from qalab.suites.writer import check_saveable
from qalab.targets.http import DEFAULT_BODY

_BODY_WITH_PROMPT = DEFAULT_BODY | {
    "system_prompt": "{{system_prompt}}",
    "messages": [{"role": "system", "content": "{{system_prompt}}"}, *DEFAULT_BODY["messages"]],
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class ImproveSetup(ProbeSetup):
    """`prompt_file` may be a suite. `cases` counts the probes that a rewrite is chosen on.

    With `suggested_in` there is no search: the prompt that this stored `probe` run suggested is tested.
    """

    cases: int = CHOSEN_ON
    output: File | None = None
    suggested_in: str | None = None

    @property
    def remembers(self) -> bool:
        """Only generated probes join the regression set."""
        return self.memory and not self.is_suite

    @property
    def is_suite(self) -> bool:
        return Path(self.prompt_file).suffix.lower() in (".yaml", ".yml", ".json")


def prepare(invocation: Invocation, improving: ImproveSetup) -> tuple[Suite, str | None]:
    """The suite with the original prompt, and the author's model. A prompt file's has no cases yet."""
    if invocation.options.baseline is not None or invocation.options.only_failed:
        raise ConfigError(
            "improve compares with the original prompt, on cases that were not picked for failing, so it takes "
            "neither --baseline nor --only-failed"
        )
    if invocation.options.dry_run and (improving.save or improving.output):
        raise ConfigError("a dry run finds no prompt and tests none, so it has nothing to write for -o or --save")
    suite, author = _of_suite(invocation, improving) if improving.is_suite else without_probes(invocation, improving)
    if improving.save:
        check_saveable(suite)
    if improving.output is not None:
        output, inputs = Path(improving.output), [improving.target, improving.prompt_file, improving.tools]
        if str(output) == "-" or any(is_same_file(output, file) for file in inputs if file):
            raise ConfigError("-o names a file for the new prompt, which cannot be an input or standard output", output)
        check_writable(output)
    variant = replace(suite.variants[0], name=ORIGINAL)
    if improving.url is not None:
        variant = replace(variant, config={"http": variant.config["http"] | {"body": _BODY_WITH_PROMPT}})
    return replace(suite, variants=(variant,)), author


def _of_suite(invocation: Invocation, improving: ImproveSetup) -> tuple[Suite, str | None]:
    path = Path(improving.prompt_file)
    given = [
        name for name in ("tools", "target", "python", "url", "save", "purpose") if getattr(improving, name) is not None
    ]
    for name in given if improving.cases == CHOSEN_ON else [*given, "cases"]:
        raise ConfigError(f"--{name} is for a prompt file. A suite brings its own agent and cases", path)
    suite = prepare_suite(path, invocation.options, invocation.settings)
    if len(suite.variants) > 1:
        raise ConfigError("the suite has several variants, and improve works on one prompt", path)
    if capabilities_of(suite.variants[0]).is_recorded:
        raise ConfigError("a recording cannot answer under another prompt. Give the suite a live target", path)
    if not suite.variants[0].system_prompt:
        raise ConfigError("the target has no system_prompt or system_prompt_file to improve", path)
    suite = replace(suite, name=improving.agent or suite.name, gate=improving.gate)
    return suite, author_of(invocation, improving, suite.variants[0])


def check_reach(variant: Variant, target: Target) -> None:
    if not target.reach.prompt:
        way = capabilities_of(variant).how_to_hand_over
        instead = "improve the prompt on its model instead, with --model and --tools"
        how = f"{way.format(name='system_prompt')}, and have the agent use it" if way else instead
        raise ConfigError(
            f"the agent {variant.label} is not handed a system prompt, so no rewrite could reach it: {how}. "
            "`qalab probe` works as it is, and suggests a prompt"
        )


def within_budget(invocation: Invocation, improving: ImproveSetup, suite: Suite) -> ImproveSetup:
    """A tight budget goes mostly to the test."""
    if improving.cases != CHOSEN_ON or invocation.options.max_calls is None:
        return improving
    cases = int(invocation.options.max_calls / guess_calls_a_case(invocation, suite) / 5)
    return dataclasses.replace(improving, cases=min(CHOSEN_ON, max(LEAST_CHOSEN_ON, cases)))


def guess_calls_a_case(invocation: Invocation, suite: Suite) -> float:
    judge = invocation.judge_model(suite.judge, suite.variants[0].config.get("model"))
    return (CALLS_A_PROBE + (1 if judge else 0)) * suite.repeat


async def warn(session: RunSession, improving: ImproveSetup, suite: Suite, splits: Splits) -> None:
    """Before the agent is called, and again in the report."""
    choosing, warnings = len(splits.choosing), list[str | None]()
    if splits.held_out is None:
        least = choosing + choosing // 7 + len(splits.ordinary) + 2 * held_out_size(["safety"], room=0)
    else:
        least = 2 * (choosing + len(splits.ordinary) + len(splits.held_out))
        held_out, chosen_on = (len(set(map(question_of, cases))) for cases in (splits.held_out, splits.choosing))
        warnings.append(suite_warning(held_out, held_out + chosen_on))
    needed = round(least * guess_calls_a_case(session, suite))
    is_short = session.runtime.budget.calls_left < needed
    if (limit := session.options.max_cost) and not session.continued:
        first_run = await estimate_run(session, replace(suite, cases=splits.choosing))
        is_short |= (first_run.cost_usd or 0) * least / choosing > limit
    if is_short and not session.continued:
        warnings.append(
            "The budget is too small to show any gain: running the prompt, trying one rewrite and testing it take "
            f"about {needed:,} calls. --resume goes on from where it stops."
        )
    if improving.url is not None:
        warnings.append(
            "The prompt is sent as `system_prompt`, and as the first of `messages`. If the endpoint reads neither, "
            "no rewrite can change it."
        )
    for warning in filter(None, warnings):
        session.runtime.say(f"Warning: {warning}")
        session.runtime.note(warning)
