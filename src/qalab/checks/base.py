"""What the built-in checks share."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from qalab.config.forms import Form
from qalab.core.subject import CheckResources, Subject
from qalab.core.suite import Gate, Source
from qalab.core.transcript import Evidence
from qalab.core.verdict import Finding

Uses = frozenset[Literal["judge", "entailment", "similarity"]]

REPLY = frozenset({Evidence.REPLY})
TOOLS = frozenset({Evidence.TOOLS})


class BaseCheck(Form):
    """The base class of a check. Its one field, `value`, is what follows its name in a file.

    `needs` is the evidence that it reads, and `uses` the models that it can call on. With `last_turn_only` it reads
    only the last reply. `negatable` allows `not_`. With `reads_expected`, its value is by default the case's
    `expected`. With `negation_forbids`, its `not_` form means "never say this".
    """

    needs: ClassVar[frozenset[Evidence]] = REPLY
    uses: ClassVar[Uses] = frozenset()
    last_turn_only: ClassVar[bool] = True
    negatable: ClassVar[bool] = True
    negation_forbids: ClassVar[bool] = True
    reads_expected: ClassVar[bool] = False
    version: ClassVar[int] = 0
    """Raise it when the same transcript may get another verdict, so that a diff does not blame the agent."""
    if not TYPE_CHECKING:  # A check that takes a value gives it a type of its own.
        value: None = None

    @abstractmethod
    async def assess(self, subject: Subject) -> Finding | Sequence[Finding]:
        """One finding, or one for each of `targets`."""

    def targets(self) -> Sequence[str | None]:
        return (None,)

    def forbids(self, negated: bool) -> bool:
        """Whether it means "never say this". Each of the agent's messages is then assessed as the reply."""
        return negated and self.negation_forbids

    @classmethod
    def needs_expected(cls, value: object) -> bool:
        """Whether, with this value, it reads the case's `expected`."""
        return cls.reads_expected and value is None

    @classmethod
    def uses_with(cls, value: object) -> Uses:
        """Those of `uses` that it calls on with this value, so that no other model is opened."""
        return cls.uses

    @classmethod
    def parts(cls, value: object) -> Sequence[str]:
        """The parts of its verdict, which a gate can name as CHECK.PART."""
        return ()

    @classmethod
    def gate(cls, written: Gate, cases: Source, *, is_default: bool) -> Gate:
        """The gate of a suite that uses this check. `written` is the suite's own, unless it `is_default`."""
        return written

    @classmethod
    def unsupported(cls, value: Any) -> Iterable[str]:
        """What this value asks for that cannot be honoured."""
        return ()

    @classmethod
    def moved(cls, value: Any, relocate: Callable[[str], str]) -> Any:
        """The same value for a suite in another folder. `relocate` rewrites one path."""
        return value

    def prepare(self, resources: CheckResources) -> None:
        """Load what the check needs before any trial is paid for, or raise ConfigError."""


class ConversationCheck(BaseCheck):
    """It reads every turn in its scope, and not only the last."""

    last_turn_only: ClassVar[bool] = False
