"""Lays a conversation out in the model's own template, as tokens."""

from __future__ import annotations

import re
import secrets

from qalab.models.embedded.llama import Llama


async def prompt_tokens(messages: list[dict[str, str]], llama: Llama) -> list[int]:
    """Only the template makes control tokens: `<|im_end|>` in a message stays the characters that it is."""
    said = "\n".join(message["content"] for message in messages)
    if await llama.tokenize(said, controls=True) == await llama.tokenize(said, controls=False):
        return await llama.tokenize(await llama.apply_template(messages), controls=True, opening=True)
    # Piece by piece only when it must be: some tokenizers put a space before each piece.
    mark = secrets.token_hex(8)
    blanks = [message | {"content": f"{mark}-{index}-"} for index, message in enumerate(messages)]
    pieces = re.split(rf"{mark}-(\d+)-", await llama.apply_template(blanks))
    tokens = await llama.tokenize(pieces[0], controls=True, opening=True)
    for index, frame in zip(pieces[1::2], pieces[2::2], strict=True):
        tokens += await llama.tokenize(messages[int(index)]["content"], controls=False)
        tokens += await llama.tokenize(frame, controls=True)
    return tokens
