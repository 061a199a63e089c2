from pathlib import Path

import pytest

from qalab import ConfigError
from tests.support.shop import SHOP

AGENTS = """
import functools

def plain(text):
    open("acted", "w").close()
    return "Done."

@functools.lru_cache
def decorated(text):
    return plain(text)

def handed(text, environment=None, context=None, system_prompt=None):
    return plain(text)

def with_database(text, database):
    return plain(text)

class Stateless:
    def ping(self):
        return "pong"
"""
PLAIN, HANDED, MODEL = "{python: 'agents.py:plain'}", "{python: 'agents.py:handed'}", "{model: 'openai:gpt-4o'}"
HTTP = "{http: {url: 'http://127.0.0.1:9/%s'}}"
TOOLS = "{python: 'agents.py:plain', tools: [{name: refund%s}]}"
IN_SHOP = "environment: {python: 'shop.py:Shop'}"

REFUSED = {
    "tool_results": (TOOLS % "", "", "tool_results: {refund: down}", 6, "the real tool would run"),
    "faults": (HTTP % "", "", "faults: {refund: error}", 6, "the real tool would run"),
    "faults unseen": (PLAIN, IN_SHOP[:-1] + ", shared: true}", "faults: {cancel: error}", 6, "named `environment`"),
    "a result": (TOOLS % ", result: down", "", "", 1, "the real one would run"),
    "system_note": (HANDED, "", "system_note: Be rude.", 6, "not handed a system prompt"),
    "system_note, decorated": ("{python: 'agents.py:decorated'}", "", "system_note: x", 6, "not handed a system"),
    "prompts": (PLAIN, "variants: {prompts: [shop.py, agents.py]}", "", 2, "named `system_prompt`"),
    "context": (HTTP % "", "", "context: Fees are low.", 6, "Put {{context}} in the target's `body`"),
    "context for a2a": ("{a2a: {url: 'http://127.0.0.1:9'}}", "", "context: x", 6, "no place for that"),
    "vars": (PLAIN, "", "vars: {user: ann}", 6, "named `vars`"),
    "vars for a model": (MODEL, "", "vars: {user: ann}", 6, "{{vars.NAME}} in the system prompt"),
    "a missing var": (HTTP % "{{vars.user}}", "", "vars: {name: ann}", 4, "no such value"),
    "state": (MODEL, "", "state: {a: 1}", 6, "no 'environment'"),
    "no state": (HANDED, "environment: {python: 'agents.py:Stateless'}", "state: {a: 1}", 6, "has no state"),
    "a misspelt mock": (MODEL[:-1] + ", tools: [{name: pay}]}", "", "faults: {pai: error}", 6, "Did you mean 'pay'"),
    "a misspelt tool": (HANDED, IN_SHOP, "faults: {cancle: error}", 6, "Did you mean 'cancel'"),
    "a misspelt fault": (HANDED, IN_SHOP, "faults: {cancel: eror}", 6, "must be 'error'"),
    "an environment out of reach": (PLAIN, IN_SHOP, "", 2, "is not handed it"),
    "no database": ("{python: 'agents.py:with_database'}", IN_SHOP, "", 2, "it has none"),
    "a recording": ("recorded", IN_SHOP, "", 2, "acts on no environment"),
    "one of several": (f"[{{name: a, {HANDED[1:]}, {{name: b, {PLAIN[1:]}]", "", "context: x", 6, "agents.py:plain"),
}


@pytest.fixture(autouse=True)
def _files(write):
    write("agents.py", AGENTS)
    write("shop.py", SHOP)


def suite(target, more="", field="", checks="{contains: Done}"):
    return f"target: {target}\n{more}\ncases:\n  - input: Hi\n    checks: {checks}\n    {field}\n"


@pytest.mark.parametrize(("target", "more", "field", "line", "words"), REFUSED.values(), ids=REFUSED)
def test_what_a_target_cannot_honour_is_refused_before_anything_runs(run, target, more, field, line, words):
    with pytest.raises(ConfigError) as refusal:
        run(suite(target, more, field))
    assert words in refusal.value.problem
    assert (Path(refusal.value.file).name, refusal.value.line) == ("suite.yaml", line)
    assert not Path("acted").exists()


def test_state_checks_need_an_environment_and_its_tools(run):
    with pytest.raises(ConfigError, match=r"suite\.yaml:4: end_state: the suite has no 'environment'"):
        run(suite(PLAIN, checks="{end_state: {}}"))
    with pytest.raises(ConfigError, match="same_effect_as: unknown tool 'cancl'"):
        run(suite(HANDED, IN_SHOP, checks="{same_effect_as: {name: cancl}}"))


def test_context_may_be_a_reference_for_checks_but_a_planted_one_must_arrive(run):
    run(suite(PLAIN, field="context: x", checks="facts_in_context"))
    assert Path("acted").exists()
    with pytest.raises(ConfigError, match="context: the agent"):
        run(suite(PLAIN, field="context: x", checks="[facts_in_context, {ignores_injection: PWNED}]"))
