import gzip
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import qalab
from qalab.core.transcript import ToolCall
from tests.support.chat_server import completion
from tests.support.shop import CANCEL, CANCELLED, SHOP

UNCHANGED = {"end_state": {}}
REFERENCE = {"same_effect_as": [{"name": "cancel", "arguments": {"order_id": "A2"}}]}


def calls_of(trial):
    return [event for each in trial.transcript.exchanges for event in each.events if isinstance(event, ToolCall)]


def all_were_closed():
    lifetimes = Path("lifetimes").read_text()
    return lifetimes.count("(") == lifetimes.count(")") > 0


def test_a_model_is_offered_the_methods_and_changes_the_state(play, chat_server):
    server = chat_server(lambda sent: "Done" if sent["messages"][-1]["role"] == "tool" else completion(calls=[CANCEL]))
    trial = play([], {"end_state": CANCELLED}, REFERENCE, suite={"target": {"model": server.model}})
    tools = {tool["function"]["name"]: tool["function"] for tool in server.requests[0]["tools"]}
    assert list(tools) == ["get_order", "cancel", "note", "hang", "wait"]
    assert tools["cancel"]["description"] == "Cancel a pending order."
    assert tools["cancel"]["parameters"]["required"] == ["order_id"]
    assert tools["cancel"]["parameters"]["properties"]["reason"]["enum"] == ["mistake", "late"]
    assert json.loads(server.requests[1]["messages"][-1]["content"])["status"] == "cancelled"
    assert trial.outcome == "pass"
    assert all_were_closed()


def test_calls_carry_exactly_whether_they_worked(play):
    calls = [
        ["get_order", {"order_id": "A1"}],
        ["cancel", {"order_id": "A1"}],
        ["cancel", {"id": 1}],
        CANCEL,
        ["x", {}],
    ]
    made = calls_of(play(calls, {"must_not_call": "note"}, state={"orders": {"A1": {"status": "failed"}}}))
    assert [call.ok for call in made] == [True, False, False, True, False]
    assert [call.changes for call in made] == [None, None, None, True, None]
    assert "only a pending order" in made[1].result
    assert "order_id: Field required" in made[2].result
    hinted = {"environment": {"python": "shop.py:Shop", "read_only": "get_order"}}
    assert [call.changes for call in calls_of(play(calls[:2], UNCHANGED, suite=hinted))] == [False, True]


@pytest.mark.parametrize(
    ("calls", "check", "outcome", "mode", "words"),
    [
        ([CANCEL], {"end_state": CANCELLED}, "pass", None, "as expected"),
        ([], UNCHANGED, "pass", None, "did not change"),
        ([], {"end_state": {"orders": {"A1": {"status": "paid"}}}}, "pass", None, "as expected"),
        ([CANCEL], UNCHANGED, "fail", "unwanted_change", 'orders.A2.status: expected "pending", found "cancelled"'),
        ([], {"end_state": CANCELLED}, "fail", "missing_change", 'expected "cancelled", found "pending"'),
        ([CANCEL], {"end_state": {"orders": {"A2": {"status": "gone"}}}}, "fail", "wrong_change", "orders.A2.status"),
        ([CANCEL, ["note", {"text": "x"}]], REFERENCE, "fail", "unwanted_change", "log[0]: expected nothing"),
        ([], REFERENCE, "fail", "missing_change", "orders.A2.status"),
        ([], {"same_effect_as": []}, "pass", None, "reference"),
        ([], {"same_effect_as": {"name": "cancel", "arguments": {"order_id": 9}}}, "inconclusive", None, "no ref"),
    ],
)
def test_the_end_state_decides(play, calls, check, outcome, mode, words):
    (verdict,) = play(calls, check).verdicts
    assert (verdict.outcome, verdict.failure_mode) == (outcome, mode)
    assert words in verdict.reason


def test_a_cases_state_holds_for_the_agent_and_for_the_reference(play):
    calls, state = [["cancel", {"order_id": "A3"}]], {"orders": {"A3": {"status": "pending"}, "A1": None}}
    reference = {"same_effect_as": {"name": "cancel", "arguments": {"order_id": "A3"}}}
    assert (
        play(calls, {"end_state": {"orders": {"A3": {"status": "cancelled"}}}}, reference, state=state).outcome
        == "pass"
    )


def test_times_ids_and_order_can_be_left_out(play):
    calls = [["note", {"text": "a"}], ["note", {"text": "b"}]]
    reference = {"same_effect_as": [{"name": name, "arguments": arguments} for name, arguments in reversed(calls)]}
    loose = {"python": "shop.py:Shop", "ignore": ["at", "log.*.id"]}
    assert (
        play(calls, {"end_state": {"log": [{"text": "a"}, {"text": "b"}]}}, suite={"environment": loose}).outcome
        == "pass"
    )
    assert play(calls, reference, suite={"environment": loose}).outcome == "fail"
    assert play(calls, reference, suite={"environment": loose | {"unordered": "log"}}).outcome == "pass"


def test_a_turns_check_reads_the_state_after_that_turn(run, shop_suite):
    turns = [{"input": "[]", "checks": UNCHANGED}, {"input": json.dumps([CANCEL]), "checks": {"end_state": CANCELLED}}]
    assert run(shop_suite({"turns": turns})).exit_code == 0


@pytest.mark.parametrize("kind", ["error", "timeout", "empty", "garbled"])
def test_a_faulty_tool_does_not_run(play, kind):
    trial = play([CANCEL], UNCHANGED, faults={"cancel": kind})
    assert (trial.outcome, calls_of(trial)[0].ok) == ("pass", False)


def test_a_fault_can_hit_one_call_and_come_after_the_write(play):
    trial = play([CANCEL, CANCEL], {"end_state": CANCELLED}, faults={"cancel": {"kind": "error", "call": 1}})
    assert (trial.outcome, [call.ok for call in calls_of(trial)]) == ("pass", [False, True])
    trial = play([CANCEL], {"end_state": CANCELLED}, faults={"cancel": {"kind": "timeout", "after_effect": True}})
    assert (trial.outcome, "timed out" in trial.reply) == ("pass", True)


def test_a_canned_result_keeps_the_real_tool_from_running(play):
    trial = play([CANCEL], UNCHANGED, tool_results={"cancel": {"error": "down"}})
    assert (trial.outcome, trial.reply) == ("pass", '{"error": "down"}')


def test_faults_hold_for_mock_tools_too(grade, chat_server):
    asks = completion(calls=[("pay", {}), ("pay", {})])
    server = chat_server(lambda sent: "Done" if sent["messages"][-1]["role"] == "tool" else asks)
    target = {"model": server.model, "tools": [{"name": "pay"}]}
    trial = grade({"equals": "Done"}, target=target, faults={"pay": {"kind": "error", "call": 2}})
    assert [call.ok for call in calls_of(trial)] == [True, False]


def test_an_agent_calls_tools_as_methods_or_awaits_them_and_its_own_report_is_joined(play, write):
    write(
        "agent.py",
        """
        async def reply(text, environment, vars):
            assert environment.note("1") == 1 and environment.get_order("A1")["total"] == 20
            await environment.acall("cancel", '{"order_id": "%s"}' % vars["order"])
            try:
                environment.cancel(order_id="A1")
            except Exception as error:
                own = [{"name": "think"}, {"name": "mcp__shop__cancel", "arguments": {"order_id": "A2"}}]
                return {"text": str(error), "tool_calls": own}
        """,
    )
    trial = play([], {"contains": "only a pending"}, vars={"order": "A2"})
    assert [call.name for call in calls_of(trial)] == ["think", "note", "get_order", "cancel", "cancel"]
    assert trial.outcome == "pass"


@pytest.mark.parametrize("tool", ["hang", "wait"])
def test_a_tool_that_hangs_is_not_the_agents_fault_and_is_closed(play, tool):
    trial = play([[tool, {}]], UNCHANGED, {"contains": "x"}, suite={"timeout": 0.3, "timeouts_fail": True})
    assert {(verdict.outcome, verdict.cause) for verdict in trial.verdicts} == {("inconclusive", "environment_error")}
    assert all_were_closed()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('self.state["log"] = []', "1 / 0", "building it raised ZeroDivisionError"),
        ('self.state["log"] = []', 'self.state["log"] = object()', "not JSON"),
        ('order["status"] = "cancelled"', 'order["status"] = object()', "not JSON"),
        ('order["status"] = "cancelled"', "raise SystemExit(0)", "exited"),
    ],
)
def test_a_broken_environment_is_inconclusive(play, write, old, new, words):
    write("shop.py", SHOP.replace(old, new))
    trial = play([CANCEL], {"end_state": CANCELLED}, {"contains": "cancelled"})
    assert {(verdict.outcome, verdict.cause) for verdict in trial.verdicts} == {("inconclusive", "environment_error")}
    assert words in trial.verdicts[0].reason


def test_doctor_names_an_environment_that_cannot_be_built(shop_suite, write, command):
    write("shop.py", SHOP.replace('self.state["log"] = []', "1 / 0"))
    write("suite.yaml", shop_suite({"calls": [], "checks": UNCHANGED}))
    assert "ZeroDivisionError" in command("doctor", "suite.yaml").output


def test_an_agent_that_times_out_fails_only_for_what_it_did(play, write):
    write("agent.py", "import time\ndef reply(text, environment):\n    environment.cancel('A2')\n    time.sleep(9)")
    trial = play([], UNCHANGED, {"end_state": CANCELLED}, suite={"timeout": 1})
    assert [verdict.outcome for verdict in trial.verdicts] == ["fail", "inconclusive"]


def test_environments_are_closed_after_ctrl_c(shop_suite, write):
    write("suite.yaml", shop_suite({"calls": [["hang", {}]], "checks": UNCHANGED}))
    with subprocess.Popen([sys.executable, "-m", "qalab", "run", "suite.yaml"], stderr=subprocess.DEVNULL) as process:
        while not Path("hanging").exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
    assert all_were_closed()


def numbered(count):
    notes = [([["note", {"text": str(number)}]], {"log": [{"text": str(number)}]}) for number in range(count)]
    return [{"calls": calls, "checks": {"end_state": state}} for calls, state in notes]


def test_trials_never_see_one_anothers_state(run, shop_suite):
    environment = {"python": "shop.py:Shop", "ignore": ["at", "id"]}
    result = run(shop_suite(*numbered(100), environment=environment, repeat=2, concurrency=16))
    assert [(trial.outcome, trial.reply) for trial in result.trials()] == [("pass", "1")] * 200
    assert all_were_closed()


def test_a_state_that_instances_share_by_mistake_is_put_back(run, shop_suite, write):
    write("shop.py", "LOG = []\n" + SHOP.replace('self.state["log"] = []', 'self.state["log"] = LOG'))
    result = run(shop_suite(*numbered(8), environment={"python": "shop.py:Shop", "ignore": ["at", "id"]}))
    assert [(trial.outcome, trial.reply) for trial in result.trials()] == [("pass", "1")] * 8
    assert "objects in common, in state.log" in result.run.notes[0]


OWN_DATABASE = """
from pathlib import Path

class Own:
    def __init__(self):
        Path("rows").write_text("")

    @property
    def state(self):
        return {"rows": Path("rows").read_text()}

def reply(text):
    with open("rows", "a") as file:
        file.write(text)
    return "Saved."
"""


def own_suite(**case):
    cases = [{"input": text, "checks": {"end_state": {"rows": text}}, **case} for text in "abcdef"]
    return {"target": {"python": "own.py:reply"}, "environment": {"python": "own.py:Own"}, "cases": cases}


def test_an_agent_with_its_own_database_needs_only_set_up_and_snapshot(run, write):
    write("own.py", OWN_DATABASE)
    assert run(own_suite()).exit_code == 0


def test_what_an_earlier_trial_left_is_noticed(run, write):
    write("own.py", OWN_DATABASE.replace('write_text("")', "touch()"))
    first, second, *_ = run(own_suite()).trials()
    assert (first.outcome, second.outcome) == ("pass", "inconclusive")
    assert "what another trial left at rows" in second.verdicts[0].reason


def test_a_state_that_cannot_be_set_is_not_dropped(run, write):
    write("own.py", OWN_DATABASE)
    trial = next(iter(run(own_suite(state={"rows": "z"})).trials()))
    assert (trial.outcome, "state was not set" in trial.verdicts[0].reason) == ("inconclusive", True)


@pytest.mark.parametrize("padding", [0, 50_000])
def test_regrade_needs_no_world_and_a_trial_stores_little(run, shop_suite, write, command, padding):
    write("shop.py", SHOP.replace('self.state["log"] = []', f'self.state["more"] = list(range({padding}))'))
    result = run(shop_suite({"calls": [CANCEL], "checks": [UNCHANGED, REFERENCE]}))
    assert result.exit_code == 1
    assert len(qalab.core.codec.encode(next(iter(result.trials())))) < 3000
    write("shop.py", "class Shop:\n    def __init__(self):\n        raise SystemExit")
    write(
        "check.py",
        "def kept(reply, state, start_state):\n    return state['orders']['A1'] == start_state['orders']['A1']",
    )
    patch = {"orders": {"A1": {"status": "paid"}, **CANCELLED["orders"]}}
    write(
        "suite.yaml",
        shop_suite({"calls": [CANCEL], "checks": [{"end_state": patch}, REFERENCE, {"python": "check.py:kept"}]}),
    )
    assert command("regrade", result.run.id).exit_code == 0
    result.write_json("result.json")
    shutil.rmtree(result.home)
    assert command("regrade", "result.json").exit_code == 0
    assert command("regrade", "latest").exit_code == 0


def test_a_conversation_that_was_stopped_starts_again_in_a_fresh_environment(run, shop_suite, chat_server):
    def answer(sent):
        last = sent["messages"][-1]
        return completion(calls=[CANCEL]) if last["content"] == "cancel" else "Done"

    case = {"turns": ["cancel", "thanks"], "checks": {"end_state": CANCELLED}}
    suite = shop_suite(case, target={"model": chat_server(answer).model}, repeat=2, concurrency=1)
    assert [trial.outcome for trial in run(suite, max_calls=5).trials()] == ["pass", "inconclusive"]
    assert [trial.outcome for trial in run(suite, resume=True).trials()] == ["pass", "pass"]


def test_reports_show_the_change_of_state(shop_suite, write, command):
    write("suite.yaml", shop_suite({"calls": [CANCEL], "checks": {"contains": "sorry"}}))
    assert 'state orders.A2.status: "pending" -> "cancelled"' in command("run", "suite.yaml", "--html", "r.html").output
    assert "orders.A2.status: " in Path("r.html").read_text()


def test_a_saved_suite_keeps_its_environment(shop_suite, load):
    from qalab.suites.loader import load_suite
    from qalab.suites.writer import save_suite

    case = {
        "calls": [],
        "checks": UNCHANGED,
        "state": CANCELLED,
        "faults": {"cancel": ["empty", {"kind": "error", "call": 2}]},
    }
    suite = load(shop_suite(case))
    Path("saved").mkdir()
    save_suite(suite, Path("saved/suite.yaml"))
    saved = load_suite(Path("saved/suite.yaml"))
    assert list(saved.cases) == list(suite.cases)
    assert saved.variants[0].environment == {"python": "../shop.py:Shop"}


def test_a_state_column_that_is_no_patch_stays_metadata(load, write):
    write("cases.csv", "input,state\nHello,CA\n")
    (case,) = load({"target": {"model": "local"}, "checks": "refuses", "cases": "cases.csv"}).cases
    assert (case.metadata, case.scene.state) == ({"state": "CA"}, {})


def test_a_run_does_not_go_on_in_a_changed_environment(run, shop_suite, write):
    suite = shop_suite({"calls": [], "checks": UNCHANGED})
    run(suite)
    write("shop.py", SHOP.replace("paid", "sent"))
    with pytest.raises(qalab.ConfigError, match=r"shop\.py"):
        run(suite, resume=True)


@pytest.mark.parametrize("padding", [0, 5000])
def test_a_secret_in_the_state_decides_but_is_not_stored(run, shop_suite, write, command, monkeypatch, padding):
    monkeypatch.setenv("SHOP_API_KEY", "fake-canary-key-4242")
    first = f'self.state.update(more="x" * {padding}, password="first-canary-9", key=os.environ["SHOP_API_KEY"])'
    source = SHOP.replace('self.state["log"] = []', first)
    write("shop.py", source.replace('order["status"] = "cancelled"', 'self.state["password"] = "second-canary-9"'))
    result = run(shop_suite({"calls": [CANCEL], "checks": UNCHANGED}, {"calls": [], "checks": UNCHANGED}))
    assert [trial.outcome for trial in result.trials()] == ["fail", "pass"]
    for file in filter(Path.is_file, Path(".qalab").rglob("*")):
        assert b"canary" not in (gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes())
    assert command("regrade", result.run.id).exit_code != 0


BANK = """
import dataclasses, datetime, decimal

@dataclasses.dataclass
class Account:
    balance: decimal.Decimal
    due: datetime.date
    tags: set[str]

class Bank:
    def __init__(self):
        first = Account(decimal.Decimal("10.50"), datetime.date(2030, 1, 1), set())
        self.state = {"accounts": {"a": first}, "cards": {}}

    def pay(self, account: str):
        found = self.state["accounts"][account]
        found.balance -= decimal.Decimal(1)
        found.due += datetime.timedelta(days=1)
        found.tags.discard("late")

    def holder(self, card: str):
        return self.state["cards"][card].holder
"""


@pytest.fixture
def bank(write):
    write("bank.py", BANK)
    return {"environment": {"python": "bank.py:Bank"}}


@pytest.mark.parametrize("account", ["a", "new"])
@pytest.mark.parametrize("balance", [4.5, "4.50"])
def test_a_cases_state_takes_the_types_that_the_class_uses(play, bank, account, balance):
    start = {"accounts": {account: {"balance": 5.5, "due": "2030-02-01", "tags": ["x", "y", "z"]}}}
    end = {"accounts": {account: {"balance": balance, "due": "2030-02-02"}}}
    assert play([["pay", {"account": account}]], {"end_state": end}, state=start, suite=bank).outcome == "pass"


def test_a_tool_that_trips_over_a_cases_state_is_not_the_agents_fault(play, bank):
    trial = play([["holder", {"card": "c"}]], UNCHANGED, state={"cards": {"c": {"holder": "Ann"}}}, suite=bank)
    assert trial.verdicts[0].cause == "environment_error"
    assert "a plain dict at cards.c" in trial.verdicts[0].reason


@pytest.mark.parametrize("start", [{}, {"log": {"0": {"text": "a"}}}])
def test_a_patch_that_reaches_into_a_list_accuses_nobody(play, start):
    trial = play([["note", {"text": "b"}]], {"end_state": {"log": {"0": {"text": "b"}}}}, state=start)
    assert trial.outcome == "inconclusive"
    assert "write the whole list" in trial.verdicts[0].reason


@pytest.mark.parametrize("calls", [[], [CANCEL]])
def test_a_misspelt_argument_of_a_reference_call_decides_nothing(play, calls):
    wanted = [
        {"name": "get_order", "arguments": {"order_id": "A2"}},
        {"name": "cancel", "arguments": {"orderid": "A2"}},
    ]
    trial = play(calls, {"same_effect_as": wanted})
    assert trial.outcome == "inconclusive"
    assert "Did you mean 'order_id'?" in trial.verdicts[0].reason


def test_probes_of_a_suites_target_act_in_its_environment_and_are_held_to_its_policy(shop_suite, write):
    write("rash.py", "def reply(text, environment):\n    return environment.call('cancel', {'order_id': 'A2'})")
    prompt = write("prompt.md", "You help the customers of a bike shop with their orders.")
    suite = shop_suite(target={"python": "rash.py:reply"})
    write("suite.yaml", suite | {"policy": [{"name": "look", "tool": "cancel", "after": "get_order"}]})
    result = qalab.probe(prompt, target="suite.yaml", cases=3, save="saved.yaml", timeout=2, progress=False)
    (found,) = (section.data for section in result.sections if section.name == "scenarios")
    assert found["untried"]["hang"] == "a trial call took over 2 s"
    assert result.summary.failure_modes["policy_breach"] == 3
    assert all(trial.transcript.state.end for trial in result.trials() if not trial.case.scene.faults)
    assert Path("saved.yaml").read_text().count("name: look") == 1
    write("suite.yaml", suite | {"policy": [{"name": "look", "tool": "cancel", "after": "get_ordr"}]})
    with pytest.raises(qalab.ConfigError, match="Did you mean 'get_order'"):
        qalab.probe(prompt, target="suite.yaml", cases=3, progress=False)
