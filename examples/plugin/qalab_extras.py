"""A check and a target that qalab does not have."""

import asyncio
import re

from qalab.extend import PRESENT, BaseCheck, Finding, Outcome, SimpleTarget, Subject


class NoShouting(BaseCheck):
    """No word of so many letters or more is in capitals."""

    value: int | None = None

    async def assess(self, subject: Subject) -> Finding:
        reply = subject.reply
        if shout := re.search(rf"\b[A-Z]{{{self.value or 5},}}\b", reply.text):
            # PRESENT: the word is there, so this stands even if the reply was cut off.
            return Finding(Outcome.FAIL, f"it shouts {shout[0]}", (reply.cite(*shout.span()),), PRESENT)
        return Finding(Outcome.PASS, "no word is shouted")


class LineSocket(SimpleTarget):
    """An agent on a TCP port of this machine, which answers a line with a line."""

    line_socket: int

    async def reply(self, text: str) -> str:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.line_socket)
        try:
            writer.write(" ".join(text.split()).encode() + b"\n")
            line = await reader.readline()
            if not line.endswith(b"\n"):
                # A connection's fault is inconclusive. Returned, half a line would be graded as the reply.
                raise ConnectionError("the agent hung up before its line ended")
            return line.decode().strip()
        finally:
            writer.close()
