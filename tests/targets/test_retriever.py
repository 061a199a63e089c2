import pytest

from qalab import ConfigError

TARGET = {"retriever": "rag.py:retrieve", "stand_in": "rag.py:answer"}


@pytest.fixture(autouse=True)
def _pipeline(write):
    write("rag.py", "import time\ndef retrieve(text): time.sleep(0.2); return ['a']\ndef answer(chat): return 'Done'")


def test_the_time_to_retrieve_counts_as_latency(grade):
    assert grade({"max_latency_ms": 190}, target=TARGET).outcome == "fail"


def test_a_model_is_a_part_of_a_target_that_has_such_a_key(load):
    suite = {"cases": [{"input": "Hi", "checks": ["is_json"]}]}
    varied = load(suite | {"target": {"model": "local", **TARGET}, "variants": {"models": ["local:tiny"]}})
    assert [(variant.kind, variant.config["model"]) for variant in varied.variants] == [("retriever", "local:tiny")]
    with pytest.raises(ConfigError, match="has model and python"):
        load(suite | {"target": {"model": "local", "python": "rag.py:answer"}})
