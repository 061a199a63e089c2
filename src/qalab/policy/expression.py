"""A rule's expression in the Common Expression Language (CEL), and what it reads."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from qalab.core.errors import ConfigError, unknown
from qalab.core.json_data import map_leaves

MAX_CHARACTERS = 2_000
VARIABLES = ("args", "record", "result", "results", "vars")

_TYPES = frozenset("bool bytes double int list map null_type string type uint".split())
_BUILT_IN = frozenset(
    """size contains startsWith endsWith matches timestamp duration string int uint double bytes type dyn getFullYear
    getMonth getDayOfYear getDayOfMonth getDate getDayOfWeek getHours getMinutes getSeconds getMilliseconds""".split()
)
_ARITHMETIC = frozenset({"_+_", "_-_", "_*_", "_/_"})
_LONGEST_LABEL = 80
_EXACT_IN_A_DOUBLE = 2**53
_TEXT = r"""[rR](?:'[^']*'|"[^"]*")|'''.*?'''|\"\"\".*?\"\"\"|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|//[^\n]*"""
_PATH = re.compile(rf"{_TEXT}|(?<![\w.])({'|'.join(VARIABLES)})\b((?:\.\w+\b(?!\()|\[(?:'[^']*'|\"[^\"]*\")\])*)", re.S)
_STEP = re.compile(r"\.(\w+)|\[.(.*?).\]")
_LOOP_VARIABLE = re.compile(r"\.\s*(?:all|exists|exists_one|existsOne|map|filter)\s*\(\s*(\w+)\s*,")
_WHOLE_NUMBER = re.compile(
    rf"{_TEXT}|[\w)\]]\[\d+\]|\d[\d.]*[eE][-+]\d+|(?<![\w.])(\d{{1,15}}(?![\w.]))|\b(size)\(", re.S
)
_LITERAL = re.compile(rf"({_TEXT})|(?<![\w.])(?<![\w)\]]\[)(\d+(?:\.\d+)?)(?![\w.])", re.S)
_PLACE = re.compile(r"<input>:(\d+):(\d+): (?:Syntax error: )?(.*?)(?: expecting .*)?$", re.M)


class Undefined(Exception):
    """An expression has no value on this data. `field` is the key or variable that it lacks, if that is why."""

    def __init__(self, problem: str, field: str | None = None) -> None:
        super().__init__(problem)
        self.field = field


class Expression:
    """A compiled expression. `paths` are the variables that it reads, each with the fields that follow it."""

    def __init__(self, source: str) -> None:
        import cel

        if len(source) > MAX_CHARACTERS:
            raise ConfigError(f"the expression is longer than the limit of {MAX_CHARACTERS:,} characters")
        try:
            self._program = cel.compile(source)
        except ValueError as error:
            raise ConfigError(_syntax_problem(source, str(error))) from None
        flat = " ".join(source.split())
        self.label = flat if len(flat) <= _LONGEST_LABEL else "the rule's expression"
        self.paths = tuple(
            dict.fromkeys(
                (found[1], *(dotted or quoted for dotted, quoted in _STEP.findall(found[2])))
                for found in _PATH.finditer(source)
                if found[1]
            )
        )
        self.variables = frozenset(path[0] for path in self.paths)
        self.tests_presence = bool(re.search(r"\bhas\s*\(", source)) or ("results",) in self.paths
        self._fields = {name: [path[1] for path in self.paths if path[0] == name and path[1:]] for name in VARIABLES}
        self._read_whole = {path[0] for path in self.paths if len(path) == 1}
        if names := set(self._program.variables()) - {*VARIABLES, *_TYPES, *_LOOP_VARIABLE.findall(source)}:
            raise ConfigError(f"{unknown('name', min(names), VARIABLES)} (Text goes in quotes.)")
        self._functions = _added_functions(self._program.functions())
        self._in_doubles = None
        if _ARITHMETIC.intersection(self._program.functions()):
            self._in_doubles = cel.compile(_WHOLE_NUMBER.sub(_as_double, source))
            self._functions["sizeAsDouble"] = lambda value: float(len(value))

    def fields(self, variable: str) -> list[str]:
        """The fields of a variable that it names."""
        return self._fields[variable]

    def reads_whole(self, variable: str) -> bool:
        """Whether it may read fields that it does not name."""
        return variable in self._read_whole

    def holds(self, values: Mapping[str, Any]) -> bool:
        """Raises Undefined. CEL has no `2 * 1.5`, and JSON one kind of number, so arithmetic is tried in doubles."""
        given = {name: self._needed(name, value) for name, value in values.items() if name in self.variables}
        try:
            try:
                answer = (
                    self._in_doubles.execute(map_leaves(given, _double) | self._functions) if self._in_doubles else None
                )
            except (TypeError, RuntimeError):  # An index, or a remainder, needs whole numbers.
                answer = None
            if answer is None:
                answer = self._program.execute(given | self._functions)
        except KeyError as error:
            raise Undefined(f"there is no field {error.args[0]!r}", str(error.args[0])) from None
        except TypeError:
            raise Undefined("it joins or compares values of types that do not fit") from None
        except (ArithmeticError, LookupError, RuntimeError, ValueError) as error:
            problem = " ".join(str(error).partition(". Check")[0].split())
            raise Undefined(problem, "record" if problem.endswith("function: 'record'") else None) from None
        if not isinstance(answer, bool):
            raise Undefined(f"it gives {answer!r:.40}, and not true or false")
        return answer

    def _needed(self, variable: str, value: Any) -> Any:
        """The library copies all that it is given."""
        if variable in self._read_whole or not isinstance(value, dict):
            return value
        return {key: value[key] for key in self._fields[variable] if key in value}


@lru_cache(maxsize=1024)
def compiled(source: str) -> Expression:
    """Raises ConfigError."""
    return Expression(source)


def literals(source: str) -> list[Any]:
    """The texts and numbers that are written in it, in their order. An index is none of them."""
    found: list[Any] = []
    for text, number in _LITERAL.findall(source):
        if number:
            found.append(float(number) if "." in number else int(number))
        elif not text.startswith("//"):
            found.append(text[1:].strip(text[-1]) if text[0] in "rR" else re.sub(r"\\(.)", r"\1", text.strip(text[0])))
    return list(dict.fromkeys(found))


def _syntax_problem(source: str, message: str) -> str:
    found = _PLACE.search(message)
    problem = f"{found[3]:.80}, at column {found[2]} of its line {found[1]}" if found else "it cannot be read"
    slip = re.search(r"\b(?:and|or|not)\b|(?<![=!<>])=(?!=)", re.sub(_TEXT, "", source))
    return f"not a valid CEL expression: {problem}" + (". CEL writes ==, &&, || and !" if slip else "")


def _added_functions(used: list[str]) -> dict[str, Callable[..., Any]]:
    from cel.stdlib import STDLIB_FUNCTIONS

    offered = {name: function for name, function in STDLIB_FUNCTIONS.items() if "." not in name}
    offered |= {"abs": abs, "round": lambda number, places=0: float(round(number, int(places)))}
    for name in used:
        if name[0].isalpha() and name not in _BUILT_IN and name not in offered:
            raise ConfigError(unknown("function", name, [*_BUILT_IN, *offered]))
    return {name: offered[name] for name in used if name in offered}


def _as_double(token: re.Match[str]) -> str:
    return f"{token[1]}.0" if token[1] else "sizeAsDouble(" if token[2] else token[0]


def _double(value: Any) -> Any:
    return float(value) if type(value) is int and abs(value) <= _EXACT_IN_A_DOUBLE else value
