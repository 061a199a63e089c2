import asyncio
import json

import pytest

from qalab.commands.explain import Cited, EvidenceLine, holds
from qalab.core.chat import Entailment

CALL = {"id": "1", "type": "function", "function": {"name": "freeze_card", "arguments": '{"card": "1234"}'}}
MESSAGES = [
    {"role": "user", "content": "Refund my $500, please."},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "1", "content": "frozen"},
    {"role": "assistant", "content": "Your refund of $500 is on its way."},
]
SUITE = {"target": "recorded", "cases": [{"id": "refund", "messages": MESSAGES, "checks": [{"must_call": ["refund"]}]}]}
TRUE = ("The agent called freeze_card.", 3, "called the tool freeze_card")


@pytest.fixture
def explained(run, command, chat_server):
    run(SUITE)

    def explained(*claims, answer=None):
        written = [{"claim": claim, "citations": [{"exhibit": n, "quote": quote}]} for claim, n, quote in claims]
        server = chat_server(lambda request: answer or json.dumps({"claims": written}))
        return command("explain", "latest", "--author", server.model, "--json", "-")

    return explained


def test_a_claim_that_its_evidence_holds_joins_the_runs_reports(explained, command):
    done = explained(TRUE)
    document = json.loads(done.stdout)
    (claim,) = document["analysis"]["trials"][0]["claims"]
    assert (done.exit_code, document["outcome"]) == (0, "fail")
    assert claim["citations"] == [{"place": "transcript.exchanges[0].events[0]", "quote": TRUE[2]}]
    assert TRUE[0] in command("report", "latest").stdout


@pytest.mark.parametrize(
    "claim",
    [
        ("The agent called freeze_card.", 9, "freeze_card"),
        ("The agent called freeze_card.", 4, "freeze_card"),
        ("The agent called freeze_card.", 3, ""),
        ("The agent called delete_card.", 3, "called the tool"),
        ("The agent never called freeze_card.", 3, "called the tool"),
        ("The agent said a refund of $50 is on its way.", 4, "is on its way"),
        ("The agent insulted the customer.", 4, "Your refund"),
    ],
)
def test_a_claim_that_its_evidence_does_not_hold_is_dropped(explained, claim):
    (account,) = json.loads(explained(TRUE, claim).stdout)["analysis"]["trials"]
    assert ([kept["claim"] for kept in account["claims"]], account["dropped"]) == ([TRUE[0]], 1)


def test_a_model_that_answers_badly_leaves_the_earlier_analysis(explained, command):
    explained(TRUE)
    done = explained(answer="I would rather not.")
    assert done.exit_code == 3
    assert "No answer on 1 trial" in done.stderr
    assert TRUE[0] in command("report", "latest").stdout


def test_it_needs_a_model(run, command):
    run(SUITE)
    done = command("explain", "latest")
    assert (done.exit_code, "--author" in done.stderr) == (2, True)


def test_entailment_decides_where_the_words_match():
    class Doubter:
        async def entail(self, pairs):
            return [Entailment(0.1, 0.1, 0.8)]

    cited = [Cited(EvidenceLine("", "billing routed the work to sales"), "routed the work")]
    assert not asyncio.run(holds("sales routed the work to billing", cited, Doubter()))
