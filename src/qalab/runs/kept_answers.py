"""Keeps an author's answers with the run as they come, so that one which breaks off does not pay for them again."""

from __future__ import annotations

from collections import Counter

from msgspec.structs import replace

from qalab.core.chat import ChatReply, ChatRequest
from qalab.core.codec import decode, digest
from qalab.core.protocols import Model
from qalab.core.suite import Run
from qalab.runs.session import RunSession


class KeptAnswers:
    """A model that answers from the store what it has answered before in this run.

    `outline` stands for a run that has no trial yet, so that it can be found and continued with what it has spent.
    """

    def __init__(self, model: Model, session: RunSession, outline: Run) -> None:
        self._model, self._session, self._outline = model, session, outline
        self._asked: Counter[str] = Counter()

    async def complete(self, request: ChatRequest) -> ChatReply:
        store, runtime, run_id = self._session.store, self._session.runtime, self._session.run_id
        # A request that is sent twice is sent for another answer.
        self._asked[asked := digest(request.messages)] += 1
        name = f"answer:{asked}:{self._asked[asked]}"
        if kept := store.state(run_id, name):
            return decode(ChatReply, kept)
        reply = await self._model.complete(request)
        with store.transaction():
            store.save_state(run_id, name, runtime.redactor.within(reply))
            store.save_run(replace(store.find_run(run_id) or self._outline, spend=dict(runtime.spend)))
        return reply
