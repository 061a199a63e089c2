"""Stand-in judges of pairs, for `chat_server`."""

import json

from tests.support.judges import shown


def choice(number):
    return json.dumps({"reason": "It reads better.", "better": number})


def preferring(is_better):
    """Picks the first reply that `is_better` accepts, and the second if there is none."""
    return lambda request: choice(1 if is_better(shown(request)["reply_1"]) else 2)


def recorded(rows, name):
    """Answers as one of LLMBar's recorded judges did, for the order that it is shown."""
    picks = {}
    for row in rows:
        original, swapped = row["meta"]["recorded_judges"][name]
        picks[row["instruction"], row["output_1"], row["output_2"]] = original
        picks[row["instruction"], row["output_2"], row["output_1"]] = {1: 2, 2: 1}.get(swapped)

    def judge(request):
        record = shown(request)
        return choice(picks[record["conversation"][-1]["user"], record["reply_1"], record["reply_2"]])

    return judge
