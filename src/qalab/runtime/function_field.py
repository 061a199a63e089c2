"""A form's field that names a function, as FILE.py:FUNCTION."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

from qalab.config.forms import folder_of
from qalab.runtime.user_code import FunctionRef


def _exists(text: str, info: ValidationInfo) -> str:
    if folder := folder_of(info):
        FunctionRef.parse(text, folder).check()
    return text


FunctionText = Annotated[str, AfterValidator(_exists)]


def function_moved(text: str, relocate: Callable[[str], str]) -> str:
    file, _, function = text.rpartition(":")
    return f"{relocate(file.removesuffix(':'))}:{function}"
