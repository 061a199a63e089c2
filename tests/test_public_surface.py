"""What programs are written against. A name in public_surface.txt that has been released is never removed."""

import inspect
from pathlib import Path

import qalab
from qalab import extend
from qalab.cli import main
from qalab.config import plugins
from qalab.config.options import declarations
from qalab.core.errors import Cause
from qalab.labs.prompt.options import ProbeOptions
from qalab.labs.scan.options import SHARED, ScanOptions
from qalab.runs.options import AGENT, GRADING, RUNNING, Options
from qalab.suites.schema import suite_schema
from qalab.web import api, runs

PINNED = Path(__file__).with_name("public_surface.txt")


def python_names():
    for module in (qalab, extend):
        yield module.__name__, module.__all__
        functions = (getattr(module, name) for name in module.__all__ if inspect.isfunction(getattr(module, name)))
        yield from ((f"{module.__name__}.{function.__name__}()", list(arguments(function))) for function in functions)


def arguments(function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.VAR_KEYWORD:
            if function.__name__.endswith(("run", "run_all")):
                names = declarations(Options)
            elif function.__name__.endswith("scan"):
                names = declarations(Options, GRADING, RUNNING) | declarations(ScanOptions) | dict.fromkeys(SHARED)
            else:
                names = declarations(Options, AGENT, GRADING, RUNNING) | declarations(ProbeOptions)
            yield from names.keys() - {"dry_run"}
        else:
            yield parameter.name if parameter.kind is parameter.KEYWORD_ONLY else f"{place}={parameter.name}"


def commands(command=main, line="$ qalab"):
    yield line, [name for parameter in command.params for name in parameter.opts + parameter.secondary_opts]
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{line} {name}")


def surface():
    """The names that each part has."""
    routes = [*api.router.routes, *(route for route in runs.router.routes if route.path == "/runs/{run_id}")]
    schema = suite_schema()
    forms = {"suite": schema, "case": schema["$defs"]["Case"], "gate": schema["$defs"]["GateForm"]}
    return {
        **dict(python_names()),
        **dict(commands()),
        **{route.path: sorted(route.methods) for route in routes},
        **{f"{group}s": plugins.names(group) for group in ("model", "target", "observer", "check")},
        **{f"keys of a {name}": list(form["properties"]) for name, form in forms.items()},
        "causes": list(Cause),
    }


def test_nothing_is_taken_away_and_nothing_is_added_unawares():
    lines = (line.split(": ") for line in PINNED.read_text(encoding="utf-8").splitlines())
    pinned = {(part, name) for part, names in lines for name in names.split()}
    found = {(part, name) for part, names in surface().items() for name in names}
    assert sorted(pinned - found) == []
    assert sorted(found - pinned) == [], f"a public name is kept for ever. If that is meant, add it to {PINNED.name}"
