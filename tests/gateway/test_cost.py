"""`--max-cost` holds for an agent's calls as for qalab's own."""

import json

from qalab.core.errors import Cause
from tests.support.chat_server import Raw
from tests.support.gateway import plain, shop_model

A_CENT_A_TOKEN = {"scripted": {"input": 0, "output": 10_000}}


def writing(wanted, largest=10**6):
    """A model that would write so many tokens in turn. Returns it, and the tokens that it has written."""
    written = []

    def model(asked):
        if (cap := asked.body.get("max_tokens")) and cap > largest:
            return Raw(400, '{"error": {"message": "max_tokens is too large"}}')
        count = wanted[min(len(written), len(wanted) - 1)]
        written.append(min(count, cap or count))
        reason = "stop" if written[-1] == count else "length"
        choice = {"message": {"role": "assistant", "content": "Hello."}, "finish_reason": reason}
        usage = {"prompt_tokens": 1, "completion_tokens": written[-1]}
        return Raw(200, json.dumps({"choices": [choice], "usage": usage}))

    return model, written


def test_a_call_that_is_dearer_than_all_before_does_not_pass_the_limit(vendor, run):
    model, written = writing([10, 10, 5000])
    vendor(model)
    result = run(plain({"input": "Hi"}, prices=A_CENT_A_TOKEN), repeat=8, max_cost=5)
    assert (written, result.run.stop.cause) == ([10, 10, 480], Cause.BUDGET_SPENT)
    assert [trial.outcome for trial in result.trials()].count("inconclusive") == 6


def test_our_cap_neither_cuts_a_reply_short_nor_has_a_request_refused(vendor, run):
    for (model, written), expected in ((writing([20_000]), [16_384, 20_000]), (writing([10], largest=4096), [10])):
        vendor(model)
        assert run(plain({"input": "Hi"}, prices=A_CENT_A_TOKEN), max_cost=9999).summary.passed == 1
        assert written == expected


def test_a_request_with_a_cap_that_can_be_paid_for_goes_as_it_is(vendor, run, write):
    server = vendor(shop_model)
    write(
        "capped.py", "import plain_agent as a\ndef reply(t): return a.converse(a.opening(t), max_completion_tokens=50)"
    )
    run(plain({"input": "Hi"}, prices=A_CENT_A_TOKEN, target={"python": "capped.py:reply"}), max_cost=5)
    assert [{k: v for k, v in asked.body.items() if "max" in k} for asked in server.requests] == [
        {"max_completion_tokens": 50}
    ]


def test_embeddings_a_stored_conversation_and_a_broken_stream_do_not_stop_the_run(vendor, run, write):
    embedded = json.dumps({"model": "text-embedding-3-small", "usage": {"prompt_tokens": 7, "total_tokens": 7}})
    server = vendor(lambda asked: shop_model(asked) if asked.said else Raw(200, embedded))
    server.between_events = lambda number: number == 2 and server.requests[-1].said == ["break"]
    write(
        "rag.py",
        """
        from plain_agent import opening, post

        def reply(text):
            post({}, "/conversations").read()
            post({"model": "text-embedding-3-small", "input": text}, "/embeddings").read()
            return post({"model": "scripted", "messages": opening(text), "stream": True}).read().decode()
        """,
    )
    suite = plain({"input": "break"}, {"input": "Hi"}, prices=A_CENT_A_TOKEN, target={"python": "rag.py:reply"})
    result = run(suite, max_cost=999, concurrency=1)
    assert ([trial.outcome for trial in result.trials()], result.run.stop) == (["inconclusive", "pass"], None)
