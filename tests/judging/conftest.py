import pytest


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr("qalab.runtime.calls.FIRST_PAUSE", 0.001)


@pytest.fixture
def judged(grade, chat_server):
    """Grade one check with an unexamined judge that gives these answers in turn, and then the last one again."""

    def judged(check, *answers, **case):
        server = chat_server(lambda request: answers[min(len(server.requests), len(answers)) - 1])
        case = case if {"messages", "response"} & set(case) else {"response": "Hi there.", **case}
        (verdict,) = grade(check, options={"judge": server.model, "judge_exam": False}, **case).verdicts
        return verdict, server.requests

    return judged
