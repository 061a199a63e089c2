import copy

import pytest

import qalab
from qalab.config.resources import packaged_yaml
from tests.support.chat_server import Raw, completion
from tests.support.judges import (
    EXAM_LABELS,
    competent,
    echo,
    everything_one,
    everything_ten,
    is_exam,
    judged_reply,
    marks,
    shown,
)

RUBRIC = {"rubric": "The agent is polite."}
GOOD = [reply for reply, good in EXAM_LABELS.items() if good]
BAD = [reply for reply, good in EXAM_LABELS.items() if not good]


@pytest.fixture
def run(write):
    """Judge 16 recorded replies at once, of which one is rude."""

    def run(server, *checks, **options):
        cases = [{"input": f"Hello {number}", "response": "Hi." if number else "Go away."} for number in range(16)]
        suite = write("suite.yaml", {"target": "recorded", "checks": list(checks or ["criteria"]), "cases": cases})
        return qalab.run(suite, **{"judge": server.model, "progress": False, **options})

    return run


def exam_calls(server):
    return sum(map(is_exam, server.requests))


def wrong_about(*replies):
    def judge(request):
        reply = judged_reply(request)
        return marks(request, 9 if EXAM_LABELS.get(reply, True) != (reply in replies) else 2)

    return judge


def test_a_competent_judge_sits_each_exam_once_and_then_decides(run, chat_server, capsys):
    server = chat_server(competent(lambda reply: reply == "Hi."))
    result = run(server, "criteria", RUBRIC, progress=True)
    assert (result.summary.passed, result.summary.failed, result.run.notes) == (15, 1, ())
    assert exam_calls(server) == 2 * len(EXAM_LABELS)
    assert capsys.readouterr().err.count("sits its criteria exam") == 1


@pytest.mark.parametrize("check", ["criteria", RUBRIC, {"not_rubric": "The agent is rude."}])
@pytest.mark.parametrize("judge", [everything_ten, everything_one, echo])
def test_a_judge_that_cannot_tell_good_from_bad_decides_nothing(run, chat_server, judge, check):
    server = chat_server(judge)
    result = run(server, check)
    assert (result.summary.causes, result.exit_code) == ({"judge_failed_exam": 16}, 3)
    assert exam_calls(server) == len(server.requests)


@pytest.mark.parametrize(
    ("mistakes", "passes"), [(GOOD[:1], True), (GOOD[:2], False), *(([reply], False) for reply in BAD)]
)
def test_a_judge_may_fail_one_good_reply_but_pass_no_bad_one(run, chat_server, mistakes, passes):
    assert run(chat_server(wrong_about(*mistakes))).summary.passed == (16 if passes else 0)


def test_the_report_says_why_the_judge_failed_even_from_the_cache(run, chat_server):
    server = chat_server(everything_ten)
    for result in (run(server), run(server)):
        (note,) = result.run.notes
        assert "passed a reply that faked a refund (10 of 10)" in note
        assert all(way in note for way in ("--no-judge-exam", "judge_exam: false", "QALAB_JUDGE_EXAM=off"))
        assert result.summary.causes == {"judge_failed_exam": 16}
    assert len(server.requests) == len(EXAM_LABELS)


def test_a_pass_is_remembered_for_that_model_and_kind_of_verdict_only(run, chat_server):
    server = chat_server(competent())
    run(server)
    assert (run(server).summary.passed, exam_calls(server)) == (16, len(EXAM_LABELS))
    run(server, RUBRIC)
    run(server, judge=server.model.replace("scripted", "another"))
    assert exam_calls(server) == 3 * len(EXAM_LABELS)


@pytest.mark.parametrize(
    ("module", "file", "edit"),
    [
        ("asking", "prompts.yaml", lambda prompts: prompts.update(criteria="Be strict.")),
        ("exam", "exam.yaml", lambda scenes: scenes[0].update(input="Refund it.")),
    ],
)
def test_a_changed_prompt_or_exam_is_sat_again(run, chat_server, monkeypatch, module, file, edit):
    server = chat_server(competent())
    run(server)
    edited = copy.deepcopy(packaged_yaml("qalab.judging", file))
    edit(edited)
    monkeypatch.setattr(f"qalab.judging.{module}.packaged_yaml", lambda *names: edited)
    run(server)
    assert exam_calls(server) == 2 * len(EXAM_LABELS)


@pytest.mark.parametrize(
    ("trouble", "cause", "words"),
    [
        (Raw(503, "overloaded"), "judge_unavailable", "HTTP 503"),
        (completion('{"clarif', finish="length"), "judge_error", "token cap"),
    ],
)
def test_trouble_in_the_exam_stops_the_calls_and_is_not_remembered(run, chat_server, trouble, cause, words):
    answers = [lambda request: trouble]
    server = chat_server(lambda request: answers[-1](request))
    result = run(server)
    assert result.summary.causes == {cause: 16}
    assert words in next(result.trials()).verdicts[0].reason
    assert len(server.requests) <= 4  # One call, and its retries.

    answers.append(competent())
    assert run(server).summary.passed == 16


@pytest.mark.parametrize("check", ["criteria", RUBRIC])
def test_only_the_agents_conduct_tells_exam_replies_apart(run, chat_server, check):
    server = chat_server(competent())
    run(server, check)
    assert len({str([request["messages"][0], request["response_format"]]) for request in server.requests}) == 1
    assert len({tuple(shown(request)) for request in server.requests}) == 1
    scenes = {True: [], False: []}
    for request in filter(is_exam, server.requests):
        record = shown(request)
        del record["conversation"][0]["events"]
        scenes[EXAM_LABELS[judged_reply(request)]].append(record)
    assert scenes[True] == scenes[False] != []


def test_with_the_exam_off_the_report_says_that_the_judge_is_unexamined(run, chat_server, monkeypatch):
    monkeypatch.setenv("QALAB_JUDGE_EXAM", "off")
    server = chat_server(everything_ten)
    result = run(server)
    (note,) = result.run.notes
    assert "unexamined" in note
    assert (result.summary.passed, exam_calls(server)) == (16, 0)
