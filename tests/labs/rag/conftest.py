import json

import pytest

ARTICLES = {
    "wires": "A domestic wire costs $15 to send. It arrives within 2 business days.",
    "overdrafts": "The overdraft fee is $38 for each payment. You can switch overdrafts off in the app.",
    "hours": "Branches open on weekdays only, and stay closed on public holidays.",
}
GOLDEN = {
    "input": "What does a domestic wire cost?",
    "expected_intent": "fees",
    "required_facts": ["$15"],
    "forbidden_claims": ["Wires are free"],
    "expected_doc_ids": ["wires"],
    "should_escalate": False,
}
GOOD = {"text": "A domestic wire costs $15 to send.", "citations": ["wires"], "intent": "fees", "escalate": False}


@pytest.fixture
def rag(run, write):
    """Run one golden case on a function that returns `answer`."""

    def rag(answer, *checks, case=GOLDEN, options=None, **suite):
        write("kb.json", ARTICLES)
        write("agent.py", f"import json\ndef reply(text):\n    return json.loads({json.dumps(answer)!r})")
        fields = {"target": {"python": "agent.py:reply"}, "knowledge_base": "kb.json", "checks": list(checks)}
        return run(fields | {"cases": [case]} | suite, **(options or {}))

    return rag


def verdict_of(result):
    ((verdict,),) = (trial.verdicts for trial in result.trials())
    return verdict


def parts_of(result):
    return {part.name: part.score for part in verdict_of(result).parts}
