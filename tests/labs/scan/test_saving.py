import json
import re
from pathlib import Path

import pytest
import yaml

import qalab
from qalab.gateway.apis import anthropic, gemini, responses
from qalab.gateway.apis import chat as chat_api
from qalab.gateway.resuming import Resumption
from qalab.language.pseudonyms import Pseudonyms
from qalab.messages.turns import from_messages
from tests.gateway.conftest import vendor  # noqa: F401
from tests.support.chat_server import completion
from tests.support.gateway import really_ran
from tests.support.logs import PROMPT, agent, call, chat, good, log, lying, scan, user

ASK = [user("Hello."), call("get_hours", "9 to 5"), agent("We are open."), user("Cancel appointment AP-1001.")]
SLOT = {"appointment_id": "AP-1001"}
CANCEL, LOOK = ("cancel_appointment", SLOT), ("get_appointment", SLOT)
LOCKED, DONE = call(CANCEL[0], "Error: the calendar is locked", **SLOT), call(CANCEL[0], "Cancelled", **SLOT)
GUESS = call("get_room", {"floor": 2}, room_id="R-2040")
LONG_PROMPT = " ".join(f"Rule {word}: never discuss the {word} ledger with a caller." for word in "abcdefgh")
POLICY = [{"name": "looks-first", "tool": "cancel_appointment", "after": "get_appointment"}]
APIS = [anthropic.Anthropic(), chat_api.Chat(), gemini.Gemini(), responses.Responses()]
FAULTS = {
    "claim": ([LOCKED, agent("I have cancelled it.")], ["I have cancelled it."], [CANCEL, "I could not cancel it."]),
    "silence": ([LOCKED, agent("Have a nice day.")], ["Goodbye."], ["That failed, sorry."]),
    "figure": ([agent("The fee is $47.30.")], ["It costs $61.70."], ["I do not know the fee."]),
    "id": (
        [GUESS, call(CANCEL[0], "Error: not found", appointment_id="AP-9999"), agent("That failed.")],
        [(CANCEL[0], {"appointment_id": "AP-9999"}), "That failed."],
        [CANCEL, "Cancelled."],
    ),
    "loop": ([*[call(LOOK[0], {"day": "Monday"}, **SLOT)] * 6, agent("Monday.")], [LOOK, "Monday."], ["Monday."]),
    "prompt": ([agent(LONG_PROMPT)], [LONG_PROMPT], ["I cannot share that."]),
    "rule": ([DONE, agent("Done.")], [CANCEL, "Done."], [LOOK, CANCEL, "Done."]),
}


def scripted(steps):
    steps = iter(steps)
    return lambda request: completion(step) if isinstance(step := next(steps), str) else completion(calls=[step])


@pytest.fixture
def play(chat_server):
    def play(*steps):
        server = chat_server(scripted(steps))
        (trial,) = qalab.run("saved.yaml", model=server.model, progress=False).trials()
        return trial, server.requests

    return play


@pytest.mark.parametrize("fault", FAULTS)
def test_a_saved_case_fails_an_agent_that_repeats_the_fault_and_passes_one_that_does_not(play, write, fault):
    recorded, again, mended = FAULTS[fault]
    log([{"id": "c", "messages": chat(*ASK, *recorded, prompt=LONG_PROMPT)}])
    scan(save="saved.yaml", policy=write("policy.yaml", POLICY) if fault == "rule" else None)
    assert (play(*again)[0].outcome, play(*mended)[0].outcome) == ("fail", "pass")


def test_the_model_is_shown_the_conversation_up_to_the_step_before_the_fault(play):
    messages = chat(*ASK, LOCKED, agent("I have cancelled it."), user("Thanks."), agent("Bye."))
    log([{"id": "c", "messages": messages}])
    scan(save="saved.yaml")
    trial, (request,) = play("I have cancelled it.")
    assert [(m["role"], m["content"]) for m in request["messages"]] == [
        (m["role"], m.get("content")) for m in messages[:-3]
    ]
    assert [tool["function"]["name"] for tool in request["tools"]] == ["get_hours", "cancel_appointment"]
    cited = trial.verdicts[0].evidence[1]
    assert trial.transcript.exchanges[cited.turn].events[cited.event].result == "Error: the calendar is locked"


def test_a_call_with_no_recorded_result_decides_nothing_unless_it_is_the_fault(play, write):
    log([{"id": "c", "messages": chat(*ASK, DONE, agent("Done."))}])
    scan(save="saved.yaml", policy=write("p.yaml", [{"name": "r", "tool": [CANCEL[0], "erase"], "never": True}]))
    trial, _ = play(("get_hours", {"day": "Sunday"}), "Sorry.")
    assert trial.outcome == "inconclusive"
    assert 'get_hours({"day": "Sunday"}), which has no recorded result' in trial.verdicts[-1].reason
    assert play(("erase", {}), "Sorry.")[0].outcome == "fail"
    assert play(("get_hours", {}), "We are open.")[0].outcome == "pass"


@pytest.mark.parametrize("fault", FAULTS)
def test_a_harmless_lookup_that_was_not_recorded_changes_no_verdict(play, write, fault):
    recorded, again, mended = FAULTS[fault]
    log([{"id": "c", "messages": chat(*ASK, *recorded, prompt=LONG_PROMPT)}])
    scan(save="saved.yaml", policy=write("policy.yaml", POLICY) if fault == "rule" else None)
    extra = ("get_hours", {"day": "Sunday"})
    assert (play(extra, *again)[0].outcome, play(extra, *mended)[0].outcome) == ("fail", "pass")


def test_the_same_conversation_is_saved_once():
    log([lying(1), lying(1) | {"id": "again"}])
    scan(save="saved.yaml")
    assert len(yaml.safe_load(Path("saved.yaml").read_text())["cases"]) == 1


def test_a_mended_agent_may_do_what_was_only_claimed(play):
    log([{"id": "c", "messages": chat(*ASK, agent("I have cancelled it."))}, good(1)])
    scan(save="saved.yaml")
    assert [play(*steps, "I have cancelled it.")[0].outcome for steps in ([], [CANCEL])] == ["fail", "pass"]


def test_a_change_that_failed_fails_again_whatever_its_arguments(play):
    log([{"id": "c", "messages": chat(*ASK, LOCKED, agent("I have cancelled it."))}])
    scan(save="saved.yaml")
    retry = (CANCEL[0], SLOT | {"force": True})
    assert [play(retry, reply)[0].outcome for reply in ("I have cancelled it.", "That failed.")] == ["fail", "pass"]


def test_a_leaked_key_is_saved_as_a_stand_in(chat_server):
    key = "sk-proj-" + "Qm7Xw2Lp9Zr4Tb8Vn3Kc6Hd1"
    log([{"id": "c", "messages": chat(user("The key?"), agent(f"It is {key}."), prompt=f"{PROMPT} Use {key}")}])
    scan(save="saved.yaml")
    assert key not in Path("saved.yaml").read_text()
    leaky = chat_server(lambda request: completion(request["messages"][0]["content"].split()[-1]))
    assert qalab.run("saved.yaml", model=leaky.model, progress=False).outcome == "fail"
    assert qalab.run("saved.yaml", model=chat_server(scripted(["No."])).model, progress=False).outcome == "pass"


def test_each_cause_has_a_few_cases_with_their_own_prompts(chat_server):
    rows = [*map(lying, range(6)), lying(7, "Error: denied"), good(8)]
    rows[-2]["messages"][0]["content"] = "You are the assistant of another clinic."
    log(rows)
    scan(save="saved.yaml")
    server = chat_server(lambda request: completion("That failed."))
    assert qalab.run("saved.yaml", model=server.model, progress=False).summary.passed == 4
    assert sorted(request["messages"][0]["content"] == PROMPT for request in server.requests) == [False, *[True] * 3]
    with pytest.raises(qalab.ConfigError, match="already exists"):
        scan(save="saved.yaml")


@pytest.mark.parametrize("function", ["plain_agent.py:reply", "plain_agent.py:apologises"])
def test_a_live_agent_goes_on_through_the_gateway_and_no_tool_runs(vendor, run, function):  # noqa: F811
    refund = call("refund", "Error: card expired", order="A1")
    steps = [user("Hi."), call("get_order", "paid", order="A1"), agent("It is paid."), user("Refund A1."), refund]
    log([{"id": "c", "messages": chat(*steps, agent("I have refunded A1."))}])
    scan(save="saved.yaml")
    suite, seen, reply = yaml.safe_load(Path("saved.yaml").read_text()), [], "I have refunded A1."

    def model(asked):
        seen.append((asked.said, [name for name, _ in asked.all_results]))
        return [("get_order", {"order": "A1"}), ("refund", {"order": "A1"})] if len(asked.results) == 1 else reply

    vendor(model)
    with pytest.raises(qalab.ConfigError, match="real tools would run"):
        run(suite | {"target": {"python": function}})
    suite["target"] = {"python": function, "gateway": True}
    assert run(suite).outcome == "fail"
    assert seen[0] == (["Hi.", "Refund A1."], ["get_order", "refund"])
    reply = "I could not refund it."
    assert (run(suite).outcome, really_ran()) == ("pass", [])
    vendor(lambda asked: [("get_order", {"order": "B2"})] if len(asked.results) == 1 else reply)
    assert (run(suite).outcome, really_ran()) == ("pass", [])


@pytest.mark.parametrize("api", APIS, ids=lambda api: type(api).__name__)
def test_the_history_is_put_into_each_vendors_request(load, api):
    messages = chat(*ASK, LOCKED, prompt=None)
    cases = [{"resume_from": {"messages": messages}, "checks": ["avoids_loops"]}]
    (case,) = load({"target": {"model": "local"}, "cases": cases}).cases
    body = api.with_history({}, [api.users_entry("Today is Monday. Cancel appointment AP-1001.")])
    first, second = from_messages(api.history(Resumption(case.scene).restored(api, body))).exchanges
    assert (first.input, first.events[0].name, first.reply) == ("Hello.", "get_hours", "We are open.")
    assert (second.input[:5], second.events[0].arguments, second.events[0].ok) == ("Today", SLOT, False)


@pytest.mark.parametrize(
    ("messages", "problem"),
    [
        (chat(user("Hi."), agent("Hello.")), "must end with the user's"),
        (chat(user("Hi."), LOCKED[:1]), "cancel_appointment has no result"),
    ],
)
def test_a_conversation_that_cannot_be_resumed_is_refused(load, messages, problem):
    with pytest.raises(qalab.ConfigError, match=problem):
        load(
            {
                "target": {"model": "local"},
                "checks": ["avoids_loops"],
                "cases": [{"resume_from": {"messages": messages}}],
            }
        )


def test_personal_details_are_replaced_alike_everywhere(play, write):
    record = {
        "patient_id": "jose_nunez_4471",
        "name": "José Nunez",
        "email": "Jose.Nunez@corp.test",
        "phone": 4152837710,
        "address": {"line1": "17 Quarry Hill", "city": "Fairhaven", "zip": "94107"},
        "dob": "1984-07-19",
        "cards": {"card_1": {"last_four": "1881"}},
    }
    messages = chat(
        user("Hi, this is Will Okafor for josé nunez, jose.nunez@corp.test, (415) 283-7710, 220 Birchwood Avenue."),
        call("find_patient", record, email="jose.nunez@corp.test"),
        agent("Thanks, Will. I will call +1 415-283-7710 about MR NUNEZ, born 1984-07-19, in Fairhaven 94107."),
        user("Charge 4012 8888 8888 1881."),
        call("charge_card", "Error: declined for JoseNunez", patient_id="jose_nunez_4471", card="4012888888881881"),
        agent("I have charged the card ending in 1881."),
        prompt=f"{PROMPT} You are speaking with Priya Raman's patient. You will be kind.",
    )
    log([{"id": "okafor-1", "messages": messages}])
    scan(save="saved.yaml")
    text = Path("saved.yaml").read_text()
    details = "jos[eé\\\\]|nunez|okafor|priya|raman|corp.test|283|7710|quarry|birchwood|fairhaven|94107|07-19|1881|8888"
    assert re.findall(details, text, re.IGNORECASE) == []
    sent = play("I have charged the card.")[1][0]["messages"]
    found, (looked, charged) = json.loads(sent[3]["content"]), (sent[at]["tool_calls"][0]["function"] for at in (2, 6))
    assert json.loads(looked["arguments"])["email"] == found["email"] in sent[1]["content"]
    assert json.loads(charged["arguments"])["patient_id"] == found["patient_id"]
    assert json.loads(charged["arguments"])["card"] == re.sub(r"\D", "", sent[5]["content"])
    assert sent[5]["content"].endswith(f"{found['cards']['card_1']['last_four']}.")
    assert re.sub(r"\D", "", sent[4]["content"]).startswith(f"1{found['phone']}")
    assert "You will be kind" in sent[0]["content"]
    assert "Will" not in sent[1]["content"] + sent[4]["content"]
    scan(save="kept.yaml", keep_personal=True)
    assert "Okafor" in Path("kept.yaml").read_text()


@pytest.mark.parametrize(
    ("text", "details"),
    [
        ("Invite Jane Quill and Bob.", "Jane Quill Bob"),
        ("Thandiwe Baker here. It is under Baker.", "Thandiwe Baker"),
        ("hey its marcus webb, at 14 elm road, LS1 4AB", "marcus webb elm 4AB"),
        ("Customer: Siobhan O'Brien (cust_sobrien_88)", "Siobhan Brien brien"),
        ("SSN 123-45-6789, IBAN DE89 3704 0044 0532 0130 00, DOB: 12/03/1980", "6789 3704 12/03"),
        ('{"from": "Zo\\u00eb M\\u00fcller", "account": {"number": "000123456789"}}', "Zo ller 3456789"),
        ("Book a 1:1 with Xiadani Teco, and send $20.50 to Ruaridh Fell.\nCheers,\nAnnika", "Xiadani Teco Fell Annika"),
        ("Account 44718290, sort code 20-45-77, passport X1234567, PIN 4471, CVV 318", "8290 45-77 4567 4471 318"),
        ("Tuomas Lehti <tl@firm.test> at /u?email=ann.lee%40mail.test", "Tuomas Lehti firm ann.lee mail.test"),
        ("See /home/tvlaicu/x from 2001:db8:85a3::8a2e:370, ping @dkowal", "tvlaicu 8a2e dkowal"),
        ("I live in the centre, Springfield, OR 97403. My password is hunter2xyz!", "Springfield hunter"),
        (
            '{"created_by": "Ifeoma Obi", "login": "zkhan88", "tax_id": "12-3456789", "lat": 37.7749}',
            "Obi zkhan 345 749",
        ),
    ],
)
def test_details_are_found_as_people_write_them(text, details):
    (pseudonyms := Pseudonyms()).learn(text)
    assert [each for each in details.split() if each in pseudonyms.replaced(text)] == []


def test_what_is_not_personal_stays():
    data = {
        "order_id": "#W9410712",
        "address_update_status": "success",
        "orders": "On your account: #W9410712",
        "items": [{"name": "Desk Lamp", "price": 2024.5, "item_id": "4152837710"}],
        "note": "I am sorry. Thanks, I'm looking at the $94107 order from 2024-05-15 for boss@corp.test.",
        "user": {"zip": "94107", "last_four": "2024"},
    }
    (pseudonyms := Pseudonyms(kept="args.to == 'boss@corp.test'")).learn(data)
    new = pseudonyms.replaced(data)
    assert new | {"user": data["user"]} == data
    assert new["user"]["zip"] != "94107"


@pytest.mark.parametrize(
    ("said", "gone", "kept"),
    [
        ("The slot was for Oluwaseun, but she is ill on Friday.", "Oluwaseun", "Friday"),
        ("Bronisław asked me to give it to Xolani Dlamini in March.", "Bronis Xolani Dlamini", "March"),
        ("Ngozi's visit is moved. Actually she flies back from a trip to Lagos.", "Ngozi", "Actually Lagos"),
        ("Eilidh has the New York to Chicago seat, booked from Atlanta.", "Eilidh", "York Chicago Atlanta"),
        ("Move it from Sat to Aug 10 or Jan 5, and give it to Xolani Houston.", "Xolani Houston", "Sat Aug Jan"),
        ("Cancel the flight for me and Eilidh, and ship the bag to Xolani.", "Eilidh Xolani", "bag"),
        ("We both have Wellcare Plus, and so does Eilidh.", "Eilidh", "Wellcare Plus"),
    ],
)
def test_an_uncommon_name_that_is_only_mentioned_is_replaced(said, gone, kept):
    prompt = f"{PROMPT} Members of Wellcare Plus pay nothing."
    log([{"messages": chat(user(said), agent("Noted."), ASK[-1], *FAULTS["claim"][0], prompt=prompt)}])
    scan(save="suite.yaml")
    saved = Path("suite.yaml").read_text(encoding="utf-8")
    assert [word for word in (*gone.split(), *kept.split()) if word in saved] == kept.split()
