"""The commands that get a project ready: `init`, `discover` and `doctor`."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qalab.cli.options import given, json_option
from qalab.cli.outputs import agent_prints_to_stderr, clear_errors
from qalab.cli.report_files import ReportFiles
from qalab.core.errors import ConfigError

if TYPE_CHECKING:
    from qalab.commands.init import Answers

_PLACES = {
    "prompt": "Which file holds its system prompt?",
    "python": "Which function answers a message, as FILE:FUNCTION?",
    "url": "What is the address of its HTTP API?",
    "page": "What is the address of its chat page?",
    "command": "Which command runs it?",
}


@click.command()
@click.argument("suite", type=Path, default=Path("suite.yaml"))
@click.option("--prompt", metavar="FILE", help="The agent is a model with this system prompt.")
@click.option(
    "--model", metavar="MODEL", help="The model for --prompt (default: QALAB_MODEL, else local), or for --gateway."
)
@click.option("--python", metavar="FILE:FUNCTION", help="The agent is this function.")
@click.option("--url", metavar="URL", help="The agent is this HTTP API.")
@click.option("--page", metavar="URL", help="The agent is this chat page.")
@click.option("--command", metavar="COMMAND", help="The agent is this program.")
@click.option("--gateway", is_flag=True, default=None, help="Pass the agent's model calls through qalab.")
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="The gateway's port, for a running agent.")
@click.option("--input", "message", metavar="TEXT", help="The first case's message.")
@click.option("--expect", metavar="TEXT", help="Text that the reply must contain. Default: any reply but a refusal.")
@click.option("--must-call", metavar="TOOL", help="A tool that the agent must call.")
@clear_errors()
def init(suite: Path, **options: Any) -> None:
    """Write a first suite (by default suite.yaml). Without an option that names the agent, it asks."""
    from qalab.commands.init import Answers, how_to_point, write_suite
    from qalab.config.files import check_unused

    check_unused(suite)
    options = given(options)
    agents = [(kind, options.pop(kind)) for kind in _PLACES if kind in options]
    if len(agents) > 1:
        raise ConfigError(f"give only one of --{agents[0][0]} and --{agents[1][0]}")
    write_suite(answers := Answers(*agents[0], **options) if agents else _interview(options), suite)
    click.echo(
        f"Wrote {suite}. Add cases to it; `qalab doctor {suite}` checks the set-up, and `qalab run {suite}` runs it."
    )
    if advice := how_to_point(answers):
        click.echo(advice)


def _interview(known: dict[str, Any]) -> Answers:
    from qalab.commands.init import Answers, read_agent
    from qalab.config.settings import Settings
    from qalab.models.registry import check_model, default_model

    def ask(question: str, check: Any = None, **more: Any) -> Any:
        while True:
            try:
                answer = click.prompt(question, err=True, prompt_suffix=" ", **more).strip()
                if check:
                    check(answer)
                return answer
            except ConfigError as error:
                click.echo(error, err=True)
            except click.Abort:
                raise ConfigError(
                    f"nothing was written. With no questions, give one of --{', --'.join(_PLACES)}"
                ) from None

    kind = ask("How is the agent reached?", type=click.Choice(list(_PLACES)), default="prompt")
    place = ask(_PLACES[kind], lambda place: read_agent(Answers(kind, place)))
    if kind == "prompt" and "model" not in known:
        known["model"] = ask("Which model runs it?", check_model, default=default_model(Settings.load()))
    if "message" not in known:
        known["message"] = ask("What might a user ask it?", default=Answers(kind, place).message)
    if "expect" not in known:
        known["expect"] = ask("Which words must the reply hold? (Enter skips)", default="", show_default=False)
    if kind != "prompt" and "gateway" not in known and "port" not in known:
        question = "Should qalab see its calls to OpenAI, Anthropic or Gemini, through a gateway?"
        with suppress(click.Abort):  # A script that answers the other questions need not answer this one.
            known["gateway"] = click.confirm(question, default=kind in ("python", "command"), err=True)
    return Answers(kind, place, **known)


@click.command()
@click.argument("root", type=Path, default=Path())
@json_option
@clear_errors()
def discover(root: Path, files: dict[str, str]) -> None:
    """List the suites, manifests and promptfoo configs under a folder, and whether each loads."""
    from qalab.commands.discover import discover
    from qalab.core.plurals import plural
    from qalab.core.section import Paragraph, Section, Table

    reports, found = ReportFiles(files), list(discover(root))
    rows = tuple(
        (each.path, each.kind, each.problem or f"{each.name}: {plural(each.cases or 0, 'case')}") for each in found
    )
    listed = Table(("File", "Kind", "Holds"), rows) if rows else Paragraph("None. `qalab init` writes one.")
    reports.show([Section("suites", f"Suites under {root}", (listed,))], {"suites": found})


@click.command()
@click.argument("suite", type=Path, required=False)
@click.option("--model", metavar="MODEL", help="Check this model in place of the suite's or the default.")
@click.option("--judge", metavar="MODEL", help="Check this judge in place of the suite's.")
@json_option
@clear_errors()
def doctor(suite: Path | None, files: dict[str, str], **options: Any) -> None:
    """Check keys, extras, the browser, the sandbox and addresses, and give every problem with its fix.

    No agent or model is called. Exits 2 if the suite could not run, or with no suite, the default model.
    """
    import asyncio

    from qalab.commands.doctor import as_section, examine

    reports = ReportFiles(files)
    with agent_prints_to_stderr() as stdout:
        section = as_section(asyncio.run(examine(suite, **options)))
        with redirect_stdout(stdout):
            reports.show([section], section.data)
    sys.exit(0 if section.data["ok"] else 2)
