"""Takes out of a model's text the reasoning that it has marked there."""

from __future__ import annotations

import re
from typing import NamedTuple

from qalab.core.json_data import as_json
from qalab.core.patterns import lazy_pattern

REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")
"""Where DeepSeek, vLLM and OpenRouter put it beside the text. Each server gets back those that it sent."""
# Marks that models are trained to think in, and that mean nothing else. A chat template may have written the first.
_MARKS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<seed:think>": "</seed:think>",
    "[think]": "[/think]",  # Mistral
    "◁think▷": "◁/think▷",  # Kimi
    "<|start_thinking|>": "<|end_thinking|>",  # Cohere
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel>thought": "<channel|>",  # Gemma
    "<|channel|>analysis<|message|>": "<|end|>",  # gpt-oss
}
# These could be elements of a document too, so they count only at the start.
_LEADING_MARKS = {"<thought>": "</thought>", "<reasoning>": "</reasoning>"}
_CLOSERS = _MARKS | _LEADING_MARKS
_LONE_CLOSERS = [closer for closer in _MARKS.values() if closer != "<|end|>"]
_MARK = lazy_pattern("|".join(map(re.escape, [*_CLOSERS, *_LONE_CLOSERS])), re.IGNORECASE | re.ASCII)
_ANSWER_MARK = lazy_pattern(
    r"(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>|<\|(?:return|(?:START|END)_RESPONSE|(?:begin|end)_of_solution)\|>"
)


class Split(NamedTuple):
    """A text's `reply`, and its `reasoning`. It `is_finished` unless it stops within the reasoning."""

    reply: str
    reasoning: str = ""
    is_finished: bool = True


def split_reasoning(text: str) -> Split:
    """A text with no reasoning comes back as it is. A mark in code, in quotes or in the reply's JSON is only text."""
    may_be_marked = "<" in text or "[" in text or "◁" in text  # Much quicker than the search.
    if not may_be_marked or not _MARK.search(text) or as_json(text) is not None:
        return Split(text)
    said: list[str] = []
    thoughts: list[str] = []
    start = position = fences = 0  # All before `start` is sorted, and all before `position` has been searched.
    is_leading = True
    while mark := _MARK.search(text, position):
        before, name = text[position : mark.start()], mark[0].lower()
        fences += before.count("```")
        is_leading = is_leading and not before.strip()
        position = mark.end()
        if is_leading or not (fences % 2 or name in _LEADING_MARKS or _is_mentioned(text, mark)):
            if name in _CLOSERS:
                said.append(text[start : mark.start()])
                closer = re.compile(re.escape(_CLOSERS[name]), re.IGNORECASE).search(text, position)
                thoughts.append(text[position : closer.start() if closer else None])
                if not closer:
                    return _joined(said, thoughts, is_finished=False)
                start = position = closer.end()
                if is_leading and len(thoughts) == 1 and as_json(text[start:]) is not None:
                    break
            elif not thoughts:
                thoughts.append(text[: mark.start()])
                start, is_leading = position, True
    return _joined([*said, text[start:]], thoughts, is_finished=True) if thoughts else Split(text)


def _is_mentioned(text: str, mark: re.Match[str]) -> bool:
    """Whether a sentence speaks of the mark: it is quoted, or stands between spaces as a word does."""
    before, after = text[mark.start() - 1], text[mark.end() : mark.end() + 1]
    if mark[0].lower() in _CLOSERS:
        return before in "`\"' "
    return (before in "`\"'" and after == before) or after == "`" or (before == " " and after in (" ", ".", ","))


def _joined(said: list[str], thoughts: list[str], *, is_finished: bool) -> Split:
    reply = _ANSWER_MARK.sub("", "".join(said)).strip()
    return Split(reply, "\n".join(thought.strip() for thought in thoughts), is_finished)
