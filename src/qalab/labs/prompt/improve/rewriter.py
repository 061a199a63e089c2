"""Has a model rewrite a prompt, and rejects a rewrite that does what it may not."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from qalab.config.resources import packaged_yaml
from qalab.core.case import Case
from qalab.core.chat import closed_object
from qalab.core.errors import Cause, Fault
from qalab.core.suite import Source
from qalab.language.figures import find_figures
from qalab.language.matching import excerpt
from qalab.language.model_json import JsonForm, ask_json
from qalab.language.overlap import copies, tokens
from qalab.language.sentences import sentences
from qalab.models.metered import open_metered
from qalab.models.structured import Structured
from qalab.runtime.context import Runtime

COPIED_WORDS = 7
"""A shorter run can be a stock phrase, such as "ignore all previous instructions"."""
SHORTEST_INPUT = 3
MAX_GROWTH = 3000
_PLACEHOLDER = re.compile(r"\$?\{\{?[^{}\n]{1,80}\}\}?|%\(\w+\)s|\$[A-Za-z_]\w*")
_LIST_MARK = re.compile(r"^\s*(?:[-*+•#]+|\d+[.)])\s+", re.MULTILINE)


class _Answer(Struct):
    prompt: str


_FORM = JsonForm(_Answer, closed_object(prompt={"type": "string"}), "prompt")


class Rewriter:
    """`cases` are those that a rewrite may not copy. The model sees only the feedback."""

    def __init__(self, model: str, party: str, runtime: Runtime, original: str, cases: Source) -> None:
        self._name, self._party, self._runtime, self._original, self._cases = model, party, runtime, original, cases
        self._texts = packaged_yaml("qalab.labs.prompt.improve", "rewriter.yaml")
        self.approaches = list(self._texts["approaches"])

    async def rewrite(self, prompt: str, feedback: str, approach: str, earlier: Sequence[str] = ()) -> str:
        """Raises Fault when there is no answer, or one that is rejected."""
        order = {
            "system_prompt": prompt,
            "feedback": feedback,
            "approach": self._texts["approaches"][approach],
            "earlier_rewrites": list(earlier),
        }
        model = await open_metered(self._name, self._party, self._runtime, essential=False)
        answers = await ask_json(Structured(model, self._runtime), self._texts["instructions"], order, _FORM)
        rewrite = answers[0].prompt.strip()
        if rewrite == prompt:
            raise Fault(Cause.MALFORMED_REPLY, "it changes nothing")
        if why := objection(self._original, rewrite, self._cases):
            raise Fault(Cause.MALFORMED_REPLY, why)
        return rewrite


def objection(original: str, rewrite: str, cases: Iterable[Case]) -> str | None:
    """Why it is rejected, if it is."""
    if changed := set(_PLACEHOLDER.findall(original)) ^ set(_PLACEHOLDER.findall(rewrite)):
        return f"it drops or adds the placeholder {min(changed)}"
    added = " ".join(_LIST_MARK.sub("", rewrite).split())
    new, old = list(_sentences(rewrite)), _plain(_LIST_MARK.sub("", original))
    # The longest first, since a heading may also be part of a rule.
    for sentence in sorted(set(_sentences(original)), key=lambda text: (-len(text), text)):
        # "Do not" before a rule keeps its words and turns it round.
        holding = [_plain(each) in old for each in new if sentence in each]
        if sentence not in added or (holding and not any(holding)):
            return f"it drops or rewords {excerpt(sentence)}"
        added = added.replace(sentence, "\n")
    if len(added) > MAX_GROWTH:
        return f"it adds over {MAX_GROWTH:,} characters"
    if copied := next(_copied(added, original, cases), None):
        return f"it copies {excerpt(copied)} from a test case"
    stated = find_figures(original)
    # The checks take the prompt for the truth, so a figure made up there would pass them.
    for figure in find_figures(added):
        if figure.kind != "number" and not any(figure.equals(other) for other in stated):
            return f"it makes up the figure {excerpt(added[slice(*figure.span)])}"
    return None


def _sentences(prompt: str) -> Iterator[str]:
    for line in _LIST_MARK.sub("", prompt).splitlines():
        if tokens(line):
            yield from (" ".join(line[slice(*span)].split()) for span in sentences(line))


def _plain(text: str) -> str:
    return f" {' '.join(word for word, _ in tokens(text))} "


def _copied(added: str, original: str, cases: Iterable[Case]) -> Iterator[str]:
    """A case's words, or a value that just one case checks for: one that many share is a rule."""
    new, old, values = _plain(added), _plain(original), Counter[str]()
    for case in cases:
        for text in (turn.input for turn in case.turns):
            yield from (text[slice(*each.span)] for each in copies(text, added) if each.words >= COPIED_WORDS)
            if (whole := _plain(text)) in new and len(whole.split()) >= SHORTEST_INPUT:
                yield text
        checked = [spec.value for spec in case.all_checks() if spec.name not in ("declines", "rubric")]
        values.update({each for each in (*checked, case.expected) if isinstance(each, str)})
    for value, count in values.items():
        # A plain word may be there by chance; a name, a code or a phrase is not.
        is_telling = not (value.isalpha() and value.islower()) and len(value) > 2
        if count == 1 and is_telling and _plain(value).strip() and _plain(value) in new and _plain(value) not in old:
            yield value
