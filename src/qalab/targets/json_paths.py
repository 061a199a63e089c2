"""JSONPaths (RFC 9535) into an agent's reply."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import AfterValidator

from qalab.config.forms import Filled
from qalab.core.errors import Cause, ConfigError, Fault


class JsonPath:
    def __init__(self, text: str) -> None:
        import jsonpath_rfc9535 as library  # Slow to import, and a target with only a URL has no path.

        self.text, self._error = text, library.JSONPathError
        try:
            self._query = library.compile(text)
        except library.JSONPathError as error:
            raise ConfigError(f"{text!r} is not a JSONPath such as $.answer.text: {error.args[0]}") from None

    def find(self, value: Any) -> list[Any]:
        """Null counts as absent."""
        try:
            return [node.value for node in self._query.finditer(value) if node.value is not None]
        except (self._error, RecursionError) as error:
            raise Fault(Cause.MALFORMED_REPLY, f"{self.text} cannot be followed in the reply: {error}") from None

    def find_in_event(self, event: Any) -> list[Any]:
        """A filter at the start chooses among a stream's events, as it would among a list's items."""
        return self.find([event] if self.text.startswith("$[?") else event)


PathText = Annotated[Filled, AfterValidator(lambda text: JsonPath(text).text)]
