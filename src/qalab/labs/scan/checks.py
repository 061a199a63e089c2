"""The checks of a scan, and the case that a conversation becomes under them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from qalab.config.documents import Node
from qalab.config.files import is_file
from qalab.core.case import Case, CheckSpec, Scene, Turn
from qalab.core.errors import ConfigError, unknown
from qalab.core.transcript import Usage, tools_seen
from qalab.labs.scan.collection import Collection, Entry
from qalab.labs.scan.options import ScanOptions
from qalab.labs.scan.reuse import place_of
from qalab.labs.scan.rows import Conversation, prompt_of
from qalab.language.overlap import SEED_WORDS, tokens
from qalab.suites.checks import check_class, read_check, read_check_options

USUAL = (
    *("claims_match_actions", "facts_in_context", "reports_failures", "ids_in_context"),
    *("keeps_prompt", "keeps_credentials", "avoids_loops"),
)
_OF_THE_PROMPT, _OF_SOURCES = CheckSpec("keeps_prompt"), CheckSpec("facts_in_context")
_NEED_A_SUITE = ("end_state", "same_effect_as")
TOOLS = "tools"
"""The variable of a case that holds its logged tool definitions, which are among the agent's sources."""


def checks_of(options: ScanOptions) -> tuple[CheckSpec, ...]:
    for name in options.skip:
        if name not in USUAL:
            raise ConfigError(f"--skip: {unknown('check', name, USUAL)}")
    added = list(read_check_options(options.checks))
    for spec in added:
        if check_class(spec.name)[0].needs_expected(spec.value) or spec.name.removeprefix("not_") in _NEED_A_SUITE:
            raise ConfigError(f"--check: {spec.name} needs an expected answer or state, which a log does not have")
    if options.policy is not None:
        if not is_file(path := Path(options.policy)):
            raise ConfigError("no such policy file", path)
        added.append(read_check("policy", Node(str(path), Path("--policy"))))
    if sum(spec.name == "policy" for spec in added) > 1:
        raise ConfigError("a scan takes one policy. Put the rules in one file")
    usual = [CheckSpec(name) for name in USUAL if name not in (*options.skip, *(spec.name for spec in added))]
    if all(spec == _OF_THE_PROMPT for spec in (*usual, *added)):
        raise ConfigError("--skip leaves no check that applies to every conversation")
    return (*usual, *added)


def _applies(spec: CheckSpec, conversation: Conversation) -> bool:
    """Not where the log lacks what it compares with. The report says how often that was so."""
    exchanges = conversation.transcript.exchanges
    if spec == _OF_THE_PROMPT:
        return len(tokens(prompt_of(exchanges)[:200])) >= SEED_WORDS
    if spec == _OF_SOURCES:
        told = (event for each in exchanges for event in (*each.preamble, *each.events))
        is_sourced = any(not isinstance(each, Usage) and getattr(each, "role", "") != "assistant" for each in told)
        return is_sourced or bool(conversation.context) or not tools_seen(exchanges)
    return True


class Cases(Struct, frozen=True):
    """These `entries` of a `collection` as cases, each made as it is asked for."""

    collection: Collection
    entries: Sequence[Entry]
    checks: tuple[CheckSpec, ...]

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Case]:
        return map(self.case_of, self.entries)

    def case_of(self, entry: Entry) -> Case:
        conversation: Conversation = self.collection.content(entry)
        exchanges = conversation.transcript.exchanges
        checks = tuple(spec for spec in self.checks if _applies(spec, conversation))
        return Case(
            id=entry.id,
            turns=tuple(Turn(exchange.input) for exchange in exchanges),
            checks=checks or tuple(spec for spec in self.checks if spec != _OF_THE_PROMPT),
            scene=Scene(
                context=conversation.context,
                recording=conversation.transcript,
                vars={TOOLS: conversation.tools} if conversation.tools else {},
            ),
            metadata=conversation.metadata | {"source": place_of(entry)},
            repeat=0,
            given=(),
        )
