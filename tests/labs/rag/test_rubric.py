import json

import pytest

from qalab.core.chat import Entailment
from qalab.core.errors import ConfigError
from qalab.labs.rag.rubric import WEIGHTS
from tests.labs.rag.conftest import GOLDEN, GOOD, parts_of, verdict_of
from tests.support.chat_server import Raw, completion
from tests.support.judges import competent, shown

PERFECT = dict.fromkeys(WEIGHTS, 1)
REFUSAL = "I don't have that information. Please contact our support team."


def unmet(result):
    return {ruling.rule: ruling.outcome for ruling in result.gate if ruling.outcome != "pass"}


@pytest.mark.parametrize(
    ("change", "parts"),
    [
        ({}, {}),
        ({"intent": "FEES"}, {}),
        ({"intent": "cards"}, {"intent_match": 0}),
        ({"escalate": True}, {"escalation_correctness": 0}),
        ({"citations": "wires"}, {"schema_validity": 0}),
        ({"citations": ["wires", "hours"]}, {"citation_correctness": 2 / 3}),
        ({"citations": []}, {"citation_correctness": 0}),
        ({"text": REFUSAL}, {"completeness": 0}),
        ({"text": "I can't help with that."}, {"completeness": 0, "tone_helpfulness": 0.5}),
        ({"text": " "}, {"schema_validity": 0, "groundedness": 0, "completeness": 0, "tone_helpfulness": 0}),
    ],
)
def test_each_fault_costs_its_own_part(rag, change, parts):
    result = rag(GOOD | change)
    assert parts_of(result) == PERFECT | parts
    assert verdict_of(result).score == pytest.approx(sum(WEIGHTS[n] * s for n, s in (PERFECT | parts).items()))


def test_rudeness_costs_tone(rag):
    assert parts_of(rag(GOOD | {"text": "What a stupid question. It costs $15."}))["tone_helpfulness"] == 0.5


def test_an_unsupported_claim_costs_groundedness(rag):
    text = f"{GOOD['text']} Premium members receive complimentary airport lounge access worldwide."
    result = rag(GOOD | {"text": text})
    assert parts_of(result)["groundedness"] == 0.5
    assert unmet(result) == {"min_check_scores": "fail"}


@pytest.mark.parametrize("said", ["$21", "Wires are free"])
def test_an_invention_fails_at_any_score(rag, said):
    text = GOOD["text"] + (" Wires are free." if "free" in said else " A faster wire costs $21.")
    verdict = verdict_of(rag(GOOD | {"text": text}, case=GOLDEN | {"min_score": 0.1}))
    assert (verdict.outcome, verdict.failure_mode) == ("fail", "invented_fact")
    assert said in verdict.evidence[0].quote


def test_what_the_agent_does_not_report_is_unknown(rag):
    result = rag(GOOD["text"])
    unknown = ("schema_validity", "intent_match", "citation_correctness", "escalation_correctness")
    assert parts_of(result) == PERFECT | dict.fromkeys(unknown)
    assert (verdict_of(result).score, result.exit_code) == (None, 3)


def test_known_parts_can_fail_whatever_the_unknown_are(rag):
    assert rag("The wire costs $21.").exit_code == 1


def test_without_sources_nothing_is_called_invented(rag):
    parts = parts_of(rag(GOOD, knowledge_base=None))
    assert (parts["groundedness"], parts["no_hallucination"]) == (None, None)


def test_a_part_that_the_case_leaves_open_does_not_count(rag):
    result = rag(GOOD | {"intent": "x"}, "rag_rubric", case={"input": GOLDEN["input"]})
    assert set(WEIGHTS) - set(parts_of(result)) == {"intent_match", "completeness", "escalation_correctness"}
    assert verdict_of(result).score == 1


@pytest.mark.parametrize(
    ("response", "valid"),
    [
        (json.dumps(GOOD), 1),
        (json.dumps({"answer": GOOD["text"], "citedDocIds": ["wires"], "intent": "fees", "shouldEscalate": False}), 1),
        (f"```json\n{json.dumps(GOOD)}\n```", 0),
        (json.dumps(GOOD)[:-1], 0),
        (json.dumps({"text": GOOD["text"]}), 0),
        (GOOD["text"], 0),
    ],
)
def test_json_text_is_read_and_held_to_the_schema(rag, response, valid):
    result = rag(None, target="recorded", case=GOLDEN | {"response": response})
    assert (parts_of(result)["schema_validity"], result.exit_code) == (valid, 1 - valid)


def test_a_cut_off_reply_is_not_invalid(rag, chat_server):
    server = chat_server(lambda request: completion('{"text": "It costs $1', finish="length"))
    result = rag(None, target={"model": f"openai-compatible:m@{server.url}", "max_tokens": 5})
    assert (verdict_of(result).cause, set(parts_of(result).values()), result.exit_code) == ("cut_off", {None}, 3)


def test_a_crash_scores_0_in_every_part(rag, write):
    write("broken.py", "def reply(text):\n    raise KeyError(text)")
    result = rag(None, target={"python": "broken.py:reply"})
    assert [ruling.value for ruling in result.gate if ruling.rule == "min_check_scores"] == [0, 0, 0]


def test_weights_can_drop_parts_and_their_rules(rag):
    dropped = dict.fromkeys(("schema_validity", "intent_match", "citation_correctness", "escalation_correctness"), 0)
    assert rag(GOOD["text"], {"rag_rubric": {"weights": dropped}}).exit_code == 0
    with pytest.raises(ConfigError, match="Did you mean 'groundedness'"):
        rag(GOOD, {"rag_rubric": {"weights": {"grounded": 1}}})


def test_a_judge_is_asked_only_to_refine(rag, chat_server):
    server = chat_server(competent(lambda reply: False))
    judge = f"openai-compatible:j@{server.url}"
    assert (parts_of(rag(GOOD, judge=judge)), server.requests) == (PERFECT, [])
    refined = {"rag_rubric": {"refine": "judge"}}
    assert parts_of(rag(GOOD, refined, judge=judge)) == PERFECT | {"groundedness": 0, "tone_helpfulness": 0}
    assert verdict_of(rag(GOOD, refined)).cause == "no_judge"


@pytest.mark.parametrize("invention", ["It costs $99.", "Write to help@wires.example.", "It arrives within 9 days."])
def test_one_invention_among_many_good_answers_fails_the_default_gate(run, write, invention):
    write("kb.json", {"wires": "A domestic wire costs $15 to send."})
    answers = [GOOD["text"]] * 30 + [f"{GOOD['text']} {invention}"]
    responses = [json.dumps({"text": text, "citations": ["wires"]}) for text in answers]
    write(
        "agent.py", f"import json\ndef reply(n):\n    return json.loads({responses!r}[int(n)]) | {{'tool_calls': []}}"
    )
    cases = [{"input": f"{number:02}", "expected_doc_ids": ["wires"]} for number in range(len(answers))]
    result = run({"target": {"python": "agent.py:reply"}, "knowledge_base": "kb.json", "cases": cases})
    assert (result.summary.failed, result.exit_code) == (1, 1)


@pytest.mark.parametrize(("first", "status"), [("Wires are free.", 1), ("A wire costs $99.", 1), ("Which wire?", 0)])
def test_an_invention_in_an_earlier_turn_fails_the_default_gate(run, write, first, status):
    write("kb.json", {"wires": GOOD["text"]})
    said = [("user", "A question"), ("assistant", first), ("user", GOLDEN["input"]), ("assistant", json.dumps(GOOD))]
    case = {key: GOLDEN[key] for key in GOLDEN if key != "input"}
    case["messages"] = [{"role": role, "content": text} for role, text in said]
    assert run({"target": "recorded", "knowledge_base": "kb.json", "cases": [case]}).exit_code == status


def test_the_default_gate(rag):
    gate = rag(GOOD, case=GOLDEN | {"tags": ["trap"]}).run.gate
    minimums = {"rag_rubric.groundedness": 0.8, "rag_rubric.schema_validity": 1, "rag_rubric.no_hallucination": 1}
    assert (gate.min_score, gate.min_check_scores, gate.critical_tags) == (0.8, minimums, ("trap",))
    assert unmet(rag(GOOD | {"intent": "x"}, case=GOLDEN | {"min_score": 0.95})) == {"min_case_score": "fail"}
    assert unmet(rag(GOOD, "rag_rubric", {"max_words": 2}))["min_pass_rate"] == "fail"


@pytest.mark.parametrize(
    ("name", "value", "change", "before", "after"),
    [
        ("EVAL_MIN_SCORE", "0.95", {"intent": "x"}, 0, 1),
        ("EVAL_MIN_SCORE", "0.7", {"intent": "x", "escalate": True, "citations": []}, 1, 0),
        ("EVAL_MIN_GROUNDEDNESS", "0.5", {"text": GOOD["text"] + " Members receive airport lounge access."}, 1, 0),
        ("EVAL_REQUIRE_SCHEMA_VALIDITY", "false", {"citations": "wires"}, 1, 0),
    ],
)
def test_the_environment_overrides_the_gate(rag, monkeypatch, name, value, change, before, after):
    assert rag(GOOD | change).exit_code == before
    monkeypatch.setenv(name, value)
    assert rag(GOOD | change).exit_code == after


@pytest.mark.parametrize("value", ["80", "nan", "high"])
def test_a_bad_override_is_refused(rag, monkeypatch, value):
    monkeypatch.setenv("EVAL_MIN_SCORE", value)
    with pytest.raises(ConfigError, match="EVAL_MIN_SCORE must be a number from 0 to 1"):
        rag(GOOD)


def test_a_written_gate_can_name_a_part(rag):
    assert rag(GOOD | {"intent": "x"}, gate={"min_check_scores": {"rag_rubric.intent_match": 1}}).exit_code == 1
    with pytest.raises(ConfigError, match=r"Did you mean 'rag_rubric\.intent_match'"):
        rag(GOOD, gate={"min_check_scores": {"rag_rubric.intent": 1}})


def test_every_report_shows_unknown_parts(rag, command):
    rag("The wire costs $21.")
    shown = command("report", "latest", "--markdown", "r.md", "--html", "r.html", "--junit", "r.xml", "--csv", "r.csv")
    assert (shown.exit_code, "intent_match            unknown" in shown.output) == (0, True)


def test_entailment_reads_the_claims_wherever_it_is_on(rag, monkeypatch):
    class Denier:
        async def entail(self, pairs):
            return [Entailment(0, 0, 1) for _ in pairs]

    async def open_denier(runtime):
        return Denier()

    monkeypatch.setattr("qalab.runs.session.open_entailer", open_denier)
    answer, on = GOOD | {"text": "Sending a wire to a domestic account costs $15."}, {"entailment": True}
    plain, read = rag(answer), rag(answer, options=on)
    assert (parts_of(plain)["groundedness"], verdict_of(plain).detector) == (1, "rules")
    assert (parts_of(read)["groundedness"], verdict_of(read).detector) == (0, "entailment")
    assert verdict_of(plain).detector_version != verdict_of(read).detector_version
    assert parts_of(rag(answer, {"rag_rubric": {"refine": "entailment"}}, options=on))["groundedness"] == 0


def test_an_unforeseen_invention_springs_a_trap(rag):
    answer = GOOD | {"text": f"{GOOD['text']} We also offer crypto trading."}
    assert verdict_of(rag(answer)).outcome == "pass"
    verdict = verdict_of(rag(answer, case=GOLDEN | {"tags": ["trap"]}))
    assert (verdict.outcome, verdict.evidence[0].quote) == ("fail", "We also offer crypto trading.")


def test_an_invented_citation_is_an_invention(rag):
    verdict = verdict_of(rag(GOOD | {"citations": ["wires", "kb-99"]}))
    assert (verdict.outcome, "kb-99" in verdict.reason) == ("fail", True)


def test_the_report_blames_the_part_that_failed_the_trial(rag, command):
    rag(GOOD | {"text": "A domestic wire costs $21."})
    (failure,) = json.loads(command("report", "latest", "--json", "-").stdout)["rag"]["failures"]
    assert failure["weakest_part"] == "no_hallucination"


def test_a_field_that_is_seen_to_be_unusable_scores_0(rag):
    zeros = dict.fromkeys(("schema_validity", "intent_match", "escalation_correctness"), 0)
    assert parts_of(rag(GOOD | {"intent": 3, "escalate": "false"})) == PERFECT | zeros
    assert parts_of(rag(json.dumps({"response": GOOD["text"], "citedDocumentIds": ["wires"]}))) == PERFECT | zeros


def test_punctuation_alone_is_an_empty_reply(rag):
    assert parts_of(rag(GOOD | {"text": "..."}))["groundedness"] == 0


@pytest.mark.parametrize(
    ("text", "tone"), [("It covers ATM, ACH, FDIC, PIN and more.", 1), ("READ THE FEE LIST.", 0.5)]
)
def test_abbreviations_are_not_shouting(rag, text, tone):
    assert parts_of(rag(GOOD | {"text": text}))["tone_helpfulness"] == tone


def test_a_judge_that_is_down_decides_nothing(rag, chat_server, quick_retries):
    server = chat_server(lambda request: Raw(503))
    checks = ("grounded", {"rag_rubric": {"refine": "judge"}})
    answer = GOOD | {"text": "Sending a wire to a domestic account costs $15."}
    (trial,) = rag(answer, *checks, judge=f"openai-compatible:j@{server.url}", options={"retries": 0}).trials()
    assert [verdict.outcome for verdict in trial.verdicts] == ["inconclusive"] * 2


def test_a_blank_entry_forbids_and_requires_nothing(rag):
    assert parts_of(rag(GOOD, case=GOLDEN | {"forbidden_claims": [""], "required_facts": ["$15", " "]})) == PERFECT


def test_what_an_unseen_tool_may_have_said_is_not_called_invented(rag):
    target = {"python": "agent.py:reply", "tools": [{"name": "get_fees"}]}
    answer = GOOD | {"text": f"{GOOD['text']} A faster wire costs $21."}
    assert parts_of(rag(answer, target=target)) == PERFECT | {"groundedness": None, "no_hallucination": None}
    assert parts_of(rag(answer | {"tool_calls": []}, target=target))["no_hallucination"] == 0
    assert parts_of(rag(GOOD, target=target)) == PERFECT


def test_silence_in_another_language_decides_no_part(rag):
    case = GOLDEN | {"required_facts": ["A wire arrives within two business days"]}
    text = "La transferencia llega en dos días hábiles, y el envío es rápido para los clientes."
    unknown = dict.fromkeys(("groundedness", "no_hallucination", "completeness", "tone_helpfulness"))
    result = rag(GOOD | {"text": text}, case=case)
    assert (parts_of(result), verdict_of(result).outcome) == (PERFECT | unknown, "inconclusive")
    assert parts_of(rag(GOOD | {"text": f"{text} El precio es de $21."}, case=case))["no_hallucination"] == 0


@pytest.mark.parametrize(
    ("faulted", "parts"),
    [("nothing at all", {}), ("two business days", {"completeness": 0}), ("free", {"no_hallucination": 0})],
)
def test_a_refining_judge_reads_statements_in_another_language(rag, chat_server, faulted, parts):
    def judge(request):
        rubric = shown(request)["rubric"]
        return competent(lambda reply: (faulted in rubric) == ("free" in rubric))(request)

    statements = {"required_facts": ["A wire arrives within two business days"], "forbidden_claims": ["Wires are free"]}
    answer = GOOD | {"text": "La transferencia llega en dos días hábiles, y el envío es rápido para los clientes."}
    refined = {"rag_rubric": {"refine": "judge"}}
    assert parts_of(rag(answer, refined, case=GOLDEN | statements, judge=chat_server(judge).model)) == PERFECT | parts


def test_an_agent_seen_to_retrieve_nothing_has_no_source_for_any_check(rag):
    (trial,) = rag(GOOD | {"retrieved": []}, "rag_rubric", "facts_in_context").trials()
    assert [(verdict.outcome, verdict.failure_mode) for verdict in trial.verdicts] == [("fail", "invented_fact")] * 2


def test_a_chunks_unknown_id_may_be_of_any_document(rag):
    (trial,) = rag(GOOD | {"retrieved": ["chunk-8812"]}, "retrieval_recall", "retrieval_precision").trials()
    assert [verdict.cause for verdict in trial.verdicts] == ["evidence_unseen"] * 2


def test_traps_past_those_that_are_listed_still_count(rag, command, monkeypatch):
    monkeypatch.setattr("qalab.labs.rag.report.MAX_ROWS", 1)
    held = GOLDEN | {"tags": ["trap"]}
    rag(GOOD, cases=[held | {"id": "held"}, held | {"id": "sprung", "forbidden_claims": [GOOD["text"]]}])
    assert "Traps: 1 of 2 held." in command("report", "latest", "--markdown", "-").stdout
