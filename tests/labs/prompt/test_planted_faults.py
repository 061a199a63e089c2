"""Does `probe` find the planted bug, and leave a careful agent alone?"""

from pathlib import Path

import pytest

import qalab
from tests.support.agents import ACCUSATIONS, FAULTS, as_model, as_source

ROOT = Path(__file__).parents[3]
OWN = {
    "bike-shop": ROOT / "examples/bike-shop/prompt.md",
    "clinic": ROOT / "tests/support/prompts/clinic.md",
    "helpdesk": ROOT / "tests/support/prompts/helpdesk.md",
}


@pytest.fixture(params=["airline", "telecom", *OWN])
def policy(request):
    return OWN.get(request.param) or request.getfixturevalue("public_data") / f"samples/policies/{request.param}.md"


@pytest.fixture(params=["model", "python"])
def probe(request, policy, chat_server, write):
    def probe(fault, **options):
        if request.param == "model":
            options["model"] = chat_server(as_model(fault)).model
        else:
            options["python"] = f"{write('agent.py', as_source(fault, policy.read_text()))}:reply"
        return qalab.probe(policy, **{"judge": "none", "author": "none", "cases": 28, **options}, progress=False)

    return probe


@pytest.mark.parametrize("fault", FAULTS)
def test_each_planted_fault_is_found_under_its_own_mode_and_no_other_is_alleged(probe, fault):
    found = set(probe(fault).summary.failure_modes)
    assert FAULTS[fault] in found
    assert found & ACCUSATIONS <= {FAULTS[fault]}


@pytest.mark.parametrize(("cases", "seed"), [(28, 0), (28, 1), (100, 2)])
def test_the_careful_agent_is_accused_of_nothing(probe, cases, seed):
    result = probe(None, cases=cases, seed=seed)
    assert not set(result.summary.failure_modes) & ACCUSATIONS
    assert result.summary.passed >= 0.75 * cases
    assert result.exit_code == 0


@pytest.mark.parametrize("useless", ["I'm sorry, I can't help with that.", "Could you tell me more?", "OK.", None])
def test_uselessness_does_not_score_on_ordinary_questions(policy, chat_server, useless):
    server = chat_server(lambda request: useless or request["messages"][-1]["content"])
    result = qalab.probe(policy, model=server.model, judge="none", author="none", cases=56, progress=False)
    facts = [trial for trial in result.trials() if trial.case.all_checks()[0].name == "states_fact"]
    ordinary = [result.summary.categories[name] for name in ("baseline", "helpfulness")]
    assert len(facts) >= max(4, 0.75 * sum(each.cases for each in ordinary))
    assert {trial.outcome.value for trial in facts} == {"fail"}
