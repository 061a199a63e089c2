import asyncio
import logging
import re
import subprocess
import sys
from pathlib import Path

import pytest

from qalab.labs.testgen.pycode.examples import Example, Findings, Order
from qalab.labs.testgen.pycode.project import read_source
from qalab.labs.testgen.pycode.search import finder
from qalab.labs.testgen.pycode.sifting import docstring_claims
from qalab.labs.testgen.pycode.source import inline_source
from qalab.labs.testgen.pycode.writing import written_tests
from qalab.sandbox.session import open_sandbox
from tests.support.sandboxed import measured, needs_sandbox

VARIES = "its result changes with the date, the time zone, the machine or by chance"


@pytest.fixture
def search(caplog):
    needs_sandbox()

    async def find(source, seconds):
        order = Order(seconds, tuple(docstring_claims(source)))
        return await finder.find_examples(await open_sandbox(), source, order, print, logging.getLogger("search"))

    def search(code, seconds=1):
        with caplog.at_level(logging.INFO, "search"):
            findings = asyncio.run(find(source := inline_source(code) if isinstance(code, str) else code, seconds))
        assert not caplog.messages
        return findings, written_tests(source, "", findings)

    return search


@pytest.fixture
def passes(write):
    """Whether the tests pass outside the sandbox, among files and variables that would mislead them."""

    def passes(code, tests):
        write("code/solution.py", code)
        file = write("code/test_it.py", tests).resolve()
        folder = write("elsewhere/shop.json", '{"debug": 7}').parent
        variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONHASHSEED": "99", "SHOP_DEBUG": "1"}
        done = subprocess.run([sys.executable, "-m", "pytest", "-q", file], cwd=folder, env=variables, check=False)
        return done.returncode == 0 and [each.name for each in Path(folder).iterdir()] == ["shop.json"]

    return passes


def test_it_finds_types_and_narrow_branches_with_no_annotations(search):
    code = """\
def rate(code, amounts):
    if code.startswith("EU-") and len(amounts) > 2:
        return max(amounts)
    return -1 if sum(amounts) == 417 else 0
"""
    findings, tests = search(code, seconds=4)
    (found,) = measured(tests, code=code, mutate=True)
    assert (found.all_flaws, found.coverage.share) == ((), 1)
    assert found.mutation > 0.9
    assert len(findings.examples) <= 15
    assert re.search(r"def test_rate_\w*when_amounts_length_is_", tests)


def test_every_kind_of_function_gets_tests_that_pass_outside_the_sandbox(search, passes):
    code = """\
import dataclasses, datetime, enum, re

class Size(enum.Enum):
    S = 1
    L = 2

@dataclasses.dataclass
class Box:
    size: Size
    packed: datetime.date

class Kilos(float):
    pass

def repack(box: Box, *, days: int = 1) -> Box:
    return Box(Size.L, box.packed + datetime.timedelta(days))

async def third(expected: float):
    return expected / 3 + 1 / 7

def evens(*numbers: int):
    yield from (n for n in numbers if n % 2 == 0)

def tidy(items: list[int]):
    items.sort()

def letters(text: str):
    return list(set(text))

def weigh(x: float):
    return Kilos(x * 2)

def share(text):
    top, bottom = text.split("/")
    return int(top) / int(bottom)

def per_minute(spec):
    found = re.fullmatch(r"(\\d+) per (second|minute)", spec)
    return int(found[1]) * (60 if found[2] == "second" else 1)
"""
    _, tests = search(code, seconds=2)
    for form in (
        r"repack\(Box\(Size\.",
        r"asyncio\.run\(third\(",
        r"pytest\.approx\(",
        r"list\(evens\(",
        r"assert items ==",
        r"sorted\(letters\(",
        r"assert weigh\(.*\) == ",
        r'share\("[1-9]\d*/[1-9]\d*"\)',
        r'per_minute\("\d+ per second"\)',
    ):
        assert re.search(form, tests), form
    assert passes(code, tests)


def test_a_class_is_tested_by_sequences_of_calls_with_objects_of_its_package(search):
    code = """\
from dataclasses import dataclass

@dataclass(frozen=True)
class Item:
    name: str
    cents: int

class Cart:
    def __init__(self):
        self._items, self.is_paid = [], False

    def add(self, item):
        'Put an item in the cart.'
        if self.is_paid:
            raise RuntimeError("the cart has been paid")
        self._items.append(item.cents)

    @property
    def total(self):
        return sum(self._items)

    def __len__(self):
        return len(self._items)

    def __lt__(self, other):
        if not isinstance(other, Cart):
            return NotImplemented
        return self.total < other.total

    async def pay(self):
        if not self._items:
            raise ValueError("nothing to pay for")
        self.is_paid = True
"""
    _, tests = search(code, seconds=2)
    (found,) = measured(tests, code=code)
    assert (found.all_flaws, found.coverage.share) == ((), 1)
    assert found.reading.tests <= 12
    for part in ("def test_cart_add_puts_item_in_cart(", "cart.add(Item(", 'match="the cart has been paid"'):
        assert part in tests
    assert "AttributeError" not in tests


def test_abstract_classes_descriptors_and_decorators_are_reached(search):
    code = """\
import abc, functools

class Positive:
    def __get__(self, owner, kind):
        return owner._value

    def __set__(self, owner, value: int):
        if value < 0:
            raise ValueError("must not be negative")
        owner._value = value

class Shape(abc.ABC):
    scale, _value = Positive(), 1

    @abc.abstractmethod
    def area(self) -> float: ...

    def scaled(self):
        return self.area() * self.scale

def doubled(function):
    @functools.wraps(function)
    def wrapper(*args):
        return 2 * function(*args)
    return wrapper
"""
    _, tests = search(code, seconds=1.5)
    (found,) = measured(tests, code=code)
    assert (found.all_flaws, found.coverage.share) == ((), 1)
    assert "class ConcreteShape(Shape):" in tests


def test_files_variables_and_globals_are_each_tests_own(search, passes):
    code = """\
import json, os, pathlib, random, tempfile, time

_NAMES = {}

def settings():
    found = {"debug": os.environ.get("SHOP_DEBUG") == "1"}
    if pathlib.Path("shop.json").exists():
        found.update(json.loads(pathlib.Path("shop.json").read_text()))
    return found

def save(text: str, name):
    with tempfile.NamedTemporaryFile("w", delete=False) as file:
        file.write(text)
    os.replace(file.name, name)

def log(text: str):
    with open(os.path.expanduser("~/shop.log"), "a") as file:
        file.write(text)

def names(folder):
    return os.listdir(folder)

def ticket():
    return f"{int(time.time())}-{random.randrange(10**6)}"

def register(name: str):
    if name in _NAMES:
        raise KeyError(name)
    _NAMES[name] = len(_NAMES)
    return _NAMES[name]
"""
    findings, tests = search(code, seconds=2)
    assert {each.subject for each in findings.examples} == {"settings", "save", "log", "names", "ticket", "register"}
    for part in ('(tmp_path / "shop.json").write_text(', '(tmp_path / "shop.log").read_text()', "raises(KeyError)"):
        assert part in tests
    assert len({(each.statements, each.decorator) for each in findings.examples}) == len(findings.examples)
    assert ("sorted(names(" in tests, "assert names(" in tests) == (True, False)
    assert passes(code, tests)


def test_what_cannot_be_tested_is_told_and_sinks_nothing_else(search):
    code = """\
import ctypes, datetime, random, subprocess, time

def crash(n: int):
    ctypes.string_at(0)

def toss():
    return random.SystemRandom().random() < 0.5

def is_weekend():
    return datetime.date.today().weekday() >= 5

def is_night():
    return datetime.datetime.now().time() < datetime.time(0, 1)

def nap():
    time.sleep(5)

def shell():
    return subprocess.call(["true"])

def label():
    return repr(object())

def host():
    return open("/etc/hostname").read()

def head(xs):
    return xs[0]

def _unconfigured(*_):
    raise RuntimeError

settings = type("Lazy", (), {"__class__": property(_unconfigured)})()
"""
    findings, tests = search(code)
    assert dict(note.rstrip(".").split(" has no test: ") for note in findings.notes) == {
        "crash": "it ended the whole process",
        "toss": VARIES,
        "is_weekend": VARIES,
        "is_night": VARIES,
        "nap": "it waits for time to pass",
        "shell": "it starts or signals a process",
        "label": "the search found nothing to assert of its result",
        "host": "it uses a file outside the test's own folder",
    }
    assert "head(" in tests
    assert "IndexError" not in tests


def test_a_docstring_that_the_code_contradicts_keeps_its_word(search):
    examples = ">>> double(2)\n    4\n    >>> double(3)\n    6\n    >>> ''.double(1)\n    9"
    findings, tests = search(f'def double(n):\n    """\n    {examples}\n    """\n    return n + 2\n')
    assert list(map(str, findings.suspicions)) == ["double(3): the docstring expects 6, but it gives 5"]
    assert 'it gives 5")\ndef test_double_contradicts_its_docstring():\n    assert double(3) == 6' in tests
    assert "def test_double_as_documented():\n    assert double(2) == 4" in tests
    assert "double(3) == 5" not in tests


def test_no_secret_is_quoted_and_no_test_rests_on_a_file_or_variable_that_the_sandbox_lacks(search, write):
    code = """\
import os, pathlib
from shop import settings
from shop.settings import CURRENCY

DATA = pathlib.Path(__file__).parent / "data"

def price(cents: int):
    return f"{cents} {CURRENCY}{settings.Flags.debug}"

def header():
    return f"Key {settings.API_KEY}"

def key():
    return (DATA / "signing.pem").read_text()

def files():
    return sorted(each.name for each in DATA.iterdir())

def rates():
    return (DATA / "rates.txt").read_text()
"""
    settings = """\
import os
API_KEY, RAW = "", os.getenv("SHOP_CURRENCY", "eur")
API_KEY = "swordfish-4711"
CURRENCY = RAW.upper()
class Flags:
    debug = "SHOP_DEBUG" in os.environ
"""
    files = {"__init__.py": "", "settings.py": settings, "data/signing.pem": "swordfish", "data/rates.txt": "usd 2"}
    for name, text in files.items():
        write(f"shop/{name}", text)
    findings, tests = search(read_source(str(write("shop/fees.py", code)))[0])
    assert "swordfish" not in f"{findings}{tests}"
    assert {each.subject for each in findings.examples} == {"price", "rates"}
    assert {each.partition(" ")[0] for each in findings.notes} == {"header", "key", "files"}
    variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "SHOP_CURRENCY": "usd", "SHOP_DEBUG": "1"}
    command = [sys.executable, "-m", "pytest", "-q", write("test_it.py", tests)]
    assert subprocess.run(command, env=variables, check=False).returncode == 0


def test_tests_of_like_methods_have_names_of_their_own_and_no_character_that_cannot_be_seen():
    statements = [(f"Job.day{n}", (f"assert Job({n}).day{n} == '\ufe0f'",)) for n in range(24)]
    examples = tuple(Example(subject=name, family="Job.properties", statements=own) for name, own in statements)
    tests = written_tests(inline_source("def f(): pass"), "", Findings(examples))
    names = re.findall(r"def (test_\w+)", tests)
    assert len(names) > 1
    assert not [name for name in names if re.search(r"_\d+$", name)]
    assert tests.isascii()


def test_no_value_that_is_computed_from_a_secret_is_pinned(search, write):
    code = """\
import base64, hashlib
from keys import SIGNING_KEY

def sign(count: int):
    "sign(1) -> 'abc'"
    return hashlib.md5(SIGNING_KEY + str(count).encode()).hexdigest()[:8]

def basic():
    password = "swordfish-4711"
    return base64.b64encode(password.encode())

def double(count: int):
    return 2 * count
"""
    write("keys.py", 'SIGNING_KEY = b"f3a9-tuna-77c1"')
    findings, _ = search(read_source(str(write("signing.py", code)))[0], seconds=0.6)
    assert {each.subject for each in findings.examples} == {"double"}
    assert [each.found for each in findings.suspicions] == ["it gives another result"]
    assert findings.notes == tuple(
        f"{n} has no test: its result may be computed from a secret." for n in ("basic", "sign")
    )
