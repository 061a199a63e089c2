import asyncio
from dataclasses import FrozenInstanceError, dataclass, fields

import click
import pytest
from click.testing import CliRunner

from qalab.cli.options import flags, given
from qalab.config.options import at_least, option, validate
from qalab.core.codec import decode_json, encode
from qalab.core.errors import ConfigError
from qalab.core.suite import Limits
from qalab.reports.progress import LiveProgress
from qalab.runs.options import Options, helper_model
from qalab.runs.session import Invocation, open_run

HOSTED = "openai-compatible:m@http://127.0.0.1:8000/v1"


@pytest.mark.parametrize(
    ("chosen", "agent", "helper"),
    [
        (None, HOSTED, HOSTED),
        (None, "local:small", None),
        (None, None, None),
        ("none", HOSTED, None),
        ("local", HOSTED, "local"),
    ],
)
def test_only_a_hosted_model_judges_by_default(chosen, agent, helper):
    assert helper_model(chosen, agent) == helper


def test_a_judge_that_no_check_uses_is_never_called(grade, chat_server):
    judge = chat_server(lambda request: "")
    assert grade("is_json", response="1", options={"judge": judge.model}).outcome == "pass"
    assert judge.requests == []


def test_one_declaration_gives_a_flag_its_help_and_its_validation():
    @dataclass(frozen=True, kw_only=True)
    class More(Options):
        warm_up: "int | None" = option(None, "Not counted.", "N", "new", rule=at_least(1))  # noqa: RUF009
        shuffle: "bool" = option(True, "Whether cases are shuffled.", None, "new")  # noqa: RUF009

    @click.command()
    @flags(More, "new")
    def show(**options):
        validate(chosen := More(**given(options)), More)
        print(chosen.warm_up, chosen.shuffle)

    def said(*args):
        return CliRunner().invoke(show, args, catch_exceptions=False).stdout

    assert (said(), said("--warm-up", "3", "--no-shuffle")) == ("None True\n", "3 False\n")
    assert "Not counted." in said("--help")
    with pytest.raises(ConfigError, match="warm-up must be 1 or more, not 0"):
        said("--warm-up", "0")


def test_options_travel_whole():
    options = Options(judge="none", max_per_host={"a": 2}, prices={"m": (1.0, 2.0)}, tags=["x"], baseline="latest")
    assert encode(decode_json(Options, encode(options))) == encode(options)


def test_an_open_session_cannot_be_changed():
    async def opened():
        async with open_run(Invocation(Options(tags=["a"]), LiveProgress(None)), "run", None, Limits()) as session:
            return session, session.subrun("replay")

    session, part = asyncio.run(opened())
    for each in (session, session.options):
        with pytest.raises(FrozenInstanceError):
            setattr(each, fields(each)[0].name, None)
    assert (part.part_of, part.options.tags) == (session.run_id, ())
    assert (session.part_of, session.options.tags) == (None, ["a"])
