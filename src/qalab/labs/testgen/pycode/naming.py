"""Names a test for the behaviour that it shows."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from qalab.labs.testgen.pycode.examples import Example

LONGEST_NAME, MOST_WORDS = 80, 7
_COMPARISONS: dict[type, tuple[str, str]] = {
    ast.Eq: ("is not", "is"),
    ast.Is: ("is not", "is"),
    ast.NotEq: ("is", "is not"),
    ast.IsNot: ("is", "is not"),
    ast.Lt: ("is at least", "is below"),
    ast.LtE: ("is above", "is at most"),
    ast.Gt: ("is at most", "is above"),
    ast.GtE: ("is below", "is at least"),
    ast.In: ("is not in", "is in"),
    ast.NotIn: ("is in", "is not in"),
}
_CONSTANTS = {"''": "empty", "[]": "empty", "()": "empty", "{}": "empty", "b''": "empty", "set()": "empty"}
_VERBS = """
    add append apply build calculate call check clear close combine compare compute concatenate convert copy count
    create decode decrement delete determine discard drop encode escape evaluate extend extract fetch filter find format
    generate get give group increment insert iterate join load look make map match merge move multiply normalize open
    parse partition perform pick pop print produce put raise read remove render replace reset resolve retrieve return
    round run save search select send set show sort split store strip take test turn update validate wrap write yield
"""
TOPICS = dict.fromkeys(("conversions", "contents", "properties"), "reports its state")
"""Families that share a test where there are many."""
TOPICS |= dict.fromkeys(("indexing", "item assignment", "item deletion"), "item access")
TOPICS |= dict.fromkeys(("equality", "ordering"), "comparisons")
_SEVERAL = ("operators", "operators in place", "ordering", "conversions", "contents")
"""Families of special methods whose own names say more."""
_WEAK_ENDS = """
    a an the of to in on for from with and or that which if as by is are its it this given at into when based using
    where whose not so
"""


def snake(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def names_for(examples: Sequence[Example], circumstances: Sequence[str]) -> list[str]:
    """The best first, and then those for when it is taken."""
    own = [circumstances_of(each) for each in examples]
    further = [each for each in own[0][::-1] if each not in circumstances and all(each in other for other in own)]
    further += [f"saying {words}" for words in [_message(examples)] if words]
    further += _input(examples[0])
    others = (_name(examples, [*circumstances[-1:], each], is_fallback=True) for each in further)
    names = [_name(examples, circumstances), *others]
    if len({each.subject for each in examples}) > 1:
        first, last = (snake(each.subject.rpartition(".")[2]) for each in (examples[0], examples[-1]))
        span = f"{snake(examples[0].subject.rpartition('.')[0])}_{first}_to_{last}".lstrip("_")
        names.insert(1, names[0].replace(_subject(examples), span, 1))
    inputs = (words for each in examples[1:] for words in _input(each))
    return [*names, *(_name(examples, [each], is_fallback=True) for each in (*inputs, *own[-1][::-1]))]


def _input(example: Example) -> list[str]:
    """The first argument of its last call, in words."""
    name = example.subject.rpartition(".")[2]
    nodes = ast.walk(ast.parse("\n".join(example.statements)))
    calls = [each for each in nodes if isinstance(each, ast.Call) and ast.unparse(each.func).endswith(name)]
    text = ast.unparse(calls[-1].args[0]) if calls and calls[-1].args else ""
    words = _CONSTANTS.get(text) or snake(re.sub(r"^-", "minus ", text.rpartition("tmp_path")[2]))
    return [f"for {words}"] if 0 < len(words) <= 24 else []


def _name(examples: Sequence[Example], circumstances: Sequence[str], *, is_fallback: bool = False) -> str:
    """`circumstances` set these examples apart from the others of their subject, the most telling last."""
    first = examples[0]
    is_one = all(each.subject == first.subject for each in examples)
    subject = _subject(examples)
    if first.raises:
        outcome = f"raises {first.raises.partition(',')[0].rpartition('.')[2]}"
        circumstances = circumstances if is_fallback else _cause(examples) or circumstances
    elif all(each.stated_by for each in examples) and not circumstances:
        outcome = "as documented" if first.stated_by == "docstring" else "expected results"
    else:
        is_special = first.subject.endswith("__")
        outcome = _result(examples) if circumstances or (len(examples) == 1 and not is_special) else ""
        if not circumstances and is_one and not is_special:
            outcome = _summary(first.summary, subject) or outcome
        if not circumstances and is_one and not outcome and not is_special:
            circumstances = _shared(examples)
        if first.builds and not outcome:
            outcome = "is built"
    for kept in (circumstances[-2:], circumstances[-1:], ()):
        when = re.sub(r" and (with|after|for) ", r" \1 ", " and ".join(kept).replace(" and when ", " and "))
        if len(name := f"test_{snake(f'{subject} {outcome} {when}')}") <= LONGEST_NAME:
            break
    return name


def circumstances_of(example: Example, *, deeply: bool = False) -> list[str]:
    """Each as words that can end a name, the earliest in the code first."""
    turns = example.deeper_conditions if deeply else example.conditions
    phrases = (_phrase(ast.parse(text, mode="eval").body, outcome) for text, outcome in turns)
    conditions = [f"when {phrase}" for phrase in phrases if phrase and len(phrase) <= 36]
    return list(dict.fromkeys([*conditions, *example.setting, *(f"with {name}" for name in example.options)]))


def _subject(examples: Sequence[Example]) -> str:
    """Such as `cart_add`, `cart_equality` or `cart_to_json_and_to_text`."""
    first = examples[0]
    owner, _, family = first.family.rpartition(".")
    if any(each.family != first.family for each in examples):
        kinds = {TOPICS.get(each.family.rpartition(".")[2]) for each in examples}
        return snake(f"{owner} {kinds.pop() or '' if len(kinds) == 1 else ''}")
    names = list(dict.fromkeys(each.subject.rpartition(".")[2] for each in examples))
    if not names[1:] and not (names[0].endswith("__") and family not in _SEVERAL and names[0] != "__hash__"):
        return snake(first.subject)
    if len(names) <= 3 and (not names[0].endswith("__") or family in _SEVERAL):
        return snake(f"{owner} {' and '.join([names[0], *(each.removeprefix(f'{family}_') for each in names[1:])])}")
    return snake(f"{owner} {family} methods" if names[0].startswith(family) else f"{owner} {family}")


def _cause(examples: Sequence[Example]) -> list[str]:
    """The message if it is short, or else the last condition on the way to the `raise`."""
    words = _message(examples)
    lasts = {next((c for c in circumstances_of(each)[::-1] if c.startswith("when")), "") for each in examples}
    last = lasts.pop() if len(lasts) == 1 else ""
    is_telling = words.count(" ") >= 2 and len(words) <= 24
    return [f"saying {words}"] if words and (is_telling or not last) else [*filter(None, [last])]


def _message(examples: Sequence[Example]) -> str:
    messages = {(each.raises or "").partition("match=")[2] for each in examples}
    return _trimmed(re.findall(r"[^\W_]+", messages.pop().lower())) if len(messages) == 1 else ""


def _shared(examples: Sequence[Example]) -> list[str]:
    own = [circumstances_of(each) for each in examples]
    common = [each for each in own[0] if all(each in other for other in own)]
    return [each for each in common if each.startswith(("with", "after"))][:2] or (
        [] if examples[0].builds else common[:1]
    )


def _result(examples: Sequence[Example]) -> str:
    results = {each.gives for each in examples}
    text = (results.pop() if len(results) == 1 else None) or ""
    word = _CONSTANTS.get(text) or (text if re.fullmatch(r"'[a-zA-Z ]{2,14}'|-?\d{1,4}|[A-Z]\w+", text) else "")
    return f"returns {word.replace('-', 'minus ')}" if word else ""


def _summary(text: str, subject: str) -> str:
    """The start of a docstring, where that is a verb."""
    clause = re.split(r"[,.;:(]\s|\.$| - | and ", re.sub(r":\w+:", "", text))[0]
    verb, *rest = re.findall(r"[^\W_]+", clause.lower().replace("'s", "")) or [""]
    stem = next((each for each in (verb, verb[:-1], verb[:-2]) if each in _VERBS.split()), None)
    if verb == "the" and rest:
        verb = stem = "return"
    if not stem:
        return ""
    verb = verb if verb != stem else re.sub(r"(?<=[sh])s$", "es", f"{verb}s").replace("ys", "ies")
    words = [verb, *(each for each in rest if each not in ("a", "an", "the", "those"))]
    # Where it is too long, it is cut before a preposition.
    ends = [len(words), *(at for at in range(len(words) - 1, 1, -1) if words[at] in _WEAK_ENDS.split())]
    fitting = (_trimmed(words[:end]) for end in ends if end <= MOST_WORDS)
    return next((each for each in fitting if " " in each and len(subject) + len(each) + 6 <= LONGEST_NAME), "")


def _trimmed(words: list[str]) -> str:
    words = words[:MOST_WORDS]
    while words and words[-1] in _WEAK_ENDS.split():
        words = words[:-1]
    return " ".join(words)


def _phrase(test: ast.expr, outcome: bool) -> str | None:
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _phrase(operand, not outcome)
        case ast.Compare(left=left, ops=[op], comparators=[right]) if _noun(left) and _noun(right):
            return f"{_noun(left)} {_COMPARISONS[type(op)][outcome]} {_noun(right)}"
        case ast.Call(func=ast.Name(id="isinstance"), args=[value, kind]) if _noun(value):
            kinds = " or ".join(filter(None, map(_noun, getattr(kind, "elts", [kind])[:2]))) or "alike"
            return f"{_noun(value)} is {'' if outcome else 'not '}{kinds}"
        case ast.Call(func=ast.Attribute(value=value, attr=name), args=[]) if name.startswith("is") and _noun(value):
            return f"{_noun(value)} is {'' if outcome else 'not '}{name[2:]}"
        case ast.Call(func=called, args=[value]) if _noun(value) and (name := _noun(called) or "").startswith(
            ("is", "callable", "exists")
        ):
            return f"{_noun(value)} is {'' if outcome else 'not '}{name.removeprefix('is').replace('exists', 'there')}"
        case ast.Name(id="self"):
            return "not empty" if outcome else "empty"
        case ast.Name(id=name) | ast.Attribute(attr=name) if name.startswith("is_"):
            return f"it is {'' if outcome else 'not '}{name[3:]}"
        case ast.Name() | ast.Attribute():
            return f"{_noun(test)} is {'set' if outcome else 'not set'}"
    return None


def _noun(node: ast.expr) -> str | None:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return snake(name)
        case ast.Call(func=ast.Name(id="len"), args=[value]) if _noun(value):
            return f"{_noun(value)} length"
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=value)):
            return f"minus {value!r}"
    text = ast.unparse(node)
    return _CONSTANTS.get(text) or (snake(text) if re.fullmatch(r"'\w{1,14}'|\d{1,7}|None|True|False", text) else None)
