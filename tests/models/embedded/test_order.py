import asyncio

import pytest

from qalab.core.chat import ChatReply
from qalab.core.transcript import Usage


@pytest.mark.parametrize(("options", "order"), [({}, "a1 a2 b1 b2"), ({"concurrency": 2}, "a1 b1")])
def test_an_embedded_model_finishes_one_conversation_before_the_next(run, monkeypatch, options, order):
    heard = []

    class Model:
        async def complete(self, request):
            heard.append(request.messages[-1]["content"])
            while options and len(heard) < 2:
                await asyncio.sleep(0.01)
            await asyncio.sleep(0.01)
            return ChatReply("Yes.", (), "stop", Usage(2, 1, 1, "local", cost_usd=0), 0)

    async def open_model(name, runtime):
        return Model()

    monkeypatch.setattr("qalab.models.embedded.provider.open_model", open_model)
    cases = [{"turns": [f"{name}1", f"{name}2"], "checks": [{"contains": "Yes"}]} for name in "ab"]
    assert run({"target": {"model": "local"}, "cases": cases}, **options).outcome == "pass"
    assert " ".join(heard).startswith(order)
