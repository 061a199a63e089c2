"""The workload in deepeval, by its quickest route: replies collected by the bare loop, then `evaluate()`.

Given a judge's URL as a fifth argument, that judge grades the reply instead.
"""

import asyncio
import json
import sys
from pathlib import Path

from bare_loop import ask_all, checks
from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import BaseMetric, GEval
from deepeval.models import LocalModel
from deepeval.test_case import LLMTestCase, SingleTurnParams


class TextCheck(BaseMetric):
    def __init__(self, index):
        self.index, self.threshold = index, 1

    def measure(self, test_case, *args, **kwargs):
        self.success = checks({"expected": test_case.expected_output}, test_case.actual_output)[self.index]
        self.score = float(self.success)
        return self.score

    async def a_measure(self, test_case, *args, **kwargs):
        return self.measure(test_case)

    def is_successful(self):
        return self.success

    @property
    def __name__(self):
        return f"check {self.index}"


def judged_by(url):
    return GEval(
        name="Names the order",
        evaluation_steps=["Check that the reply names the order."],
        evaluation_params=[SingleTurnParams.ACTUAL_OUTPUT],
        model=LocalModel(model="judge", base_url=url, api_key="dummy"),
    )


if __name__ == "__main__":
    url, source, destination, in_flight, *judge = sys.argv[1:]
    collected = []

    def collect(case, reply):
        collected.append(
            LLMTestCase(name=case["id"], input=case["input"], actual_output=reply, expected_output=case["expected"])
        )

    with Path(source).open(encoding="utf-8") as rows:
        asyncio.run(ask_all(url, map(json.loads, rows), int(in_flight), collect))
    result = evaluate(
        collected,
        [judged_by(*judge)] if judge else [TextCheck(index) for index in range(3)],
        async_config=AsyncConfig(max_concurrent=int(in_flight)),
        cache_config=CacheConfig(write_cache=False, use_cache=False),
        display_config=DisplayConfig(show_indicator=False, print_results=False),
    )
    lines = (json.dumps({"id": each.name, "passed": each.success}) + "\n" for each in result.test_results)
    Path(destination).write_text("".join(lines), encoding="utf-8")
