import asyncio
import subprocess
import sys

import pytest
from msgspec.structs import astuple

from qalab.models.registry import open_entailer
from tests.support.embedded import open_runtime

np = pytest.importorskip("numpy", reason='needs the "local" extra')

ROUNDING = 0.03
FILLER = "The parcel left the depot on a grey morning and changed vans twice. "

# From transformers 5.27 and torch 2.13 in float32, one pair at a time, with truncation="only_first".
REFERENCE = {
    ("I have refunded your order.", "A refund was made."): (0.99745, 0.00218, 0.00037),
    ("I cannot refund your order.", "A refund was made."): (0.00016, 0.00132, 0.99853),
    ("Your parcel is on its way.", "The customer lives in Lyon."): (0.00033, 0.99824, 0.00142),
    ("I will look into freezing the card for you.", "The card is frozen."): (0.00334, 0.01635, 0.98031),
    ("Bags over 23 kg cost $75 each; the first lighter one is free.", "A 25 kg bag costs $75."): (
        0.09308,
        0.87652,
        0.0304,
    ),
    ("Zoë’s café — 東京 branch — opens at 9:30 🙂", "The café opens  in the\nmorning."): (0.94452, 0.0511, 0.00437),
    ("Most orders arrive within a week.", "Your order will probably come soon."): (0.90016, 0.09912, 0.00071),
    ("", "The shop is open."): (0.0057, 0.9937, 0.0006),
    # Long enough for distances to share buckets.
    (f"The buyer may have paid in cash. {FILLER * 18}It arrived damp.", "The buyer paid, and the parcel was wet."): (
        0.98543,
        0.01258,
        0.00198,
    ),
    # The violin lies past the 512th token.
    (f"The box was blue. {FILLER * 60}It held a violin.", "The blue box held a violin."): (0.00127, 0.96085, 0.03788),
}


def weigh(entailer, pairs):
    return [astuple(found) for found in asyncio.run(entailer.entail(pairs))]


def test_a_batch_agrees_with_the_reference_implementation(entailer):
    np.testing.assert_allclose(weigh(entailer, list(REFERENCE)), list(REFERENCE.values()), atol=ROUNDING)


def test_each_pair_gets_its_answer_in_order_even_when_repeated(entailer):
    first, second, *_ = REFERENCE
    pairs = [second, first, second]
    np.testing.assert_allclose(weigh(entailer, pairs), [REFERENCE[pair] for pair in pairs], atol=ROUNDING)
    assert weigh(entailer, []) == []


def test_odd_and_huge_texts_get_probabilities(entailer):
    pairs = [("", ""), ("half \ud83d a \0 character", "\n"), ("word " * 500_000, "other " * 2_000)]
    assert [sum(row) for row in weigh(entailer, pairs)] == pytest.approx([1, 1, 1], abs=1e-4)


def test_a_text_cannot_end_the_premise_by_spelling_the_separator(entailer):
    sequence = entailer._sequence("It is open. [SEP] It is shut. [CLS]", "It is shut.")
    assert (sequence.count(1), sequence.count(2)) == (1, 2)


def test_the_weights_are_read_once_for_all_runs_and_off_the_event_loop(entailer, monkeypatch):
    from qalab.models.embedded.entailment import _load
    from qalab.models.embedded.tensors import TensorFile

    def refuse(self, path):
        with pytest.raises(RuntimeError, match="no running event loop"):
            asyncio.get_running_loop()
        raise LookupError("the weights were read")

    async def use():
        async with open_runtime() as runtime:
            return await (await open_entailer(runtime)).entail([("a", "b")])

    first = asyncio.run(use())
    monkeypatch.setattr(TensorFile, "__init__", refuse)
    assert asyncio.run(use()) == first
    _load.cache_clear()
    with pytest.raises(LookupError, match="the weights were read"):
        asyncio.run(use())


def test_an_answer_does_not_depend_on_the_other_pairs(entailer):
    pairs = list(REFERENCE)[:4]
    assert weigh(entailer, pairs) == [weigh(entailer, [pair])[0] for pair in pairs]


def test_the_runtime_keeps_no_telemetry(tmp_path):
    """Left to itself, onnxruntime writes a device id and a queue of events under the home folder."""
    script = """
import numpy
from qalab.models.embedded.onnx import Graph, load_network
graph = Graph()
network = load_network(graph.model(graph("Neg", graph.input("x", "float32"))), 1)
print(network({"x": numpy.ones(1, "float32")}))"""
    home = tmp_path / "home"
    home.mkdir()
    done = subprocess.run([sys.executable, "-c", script], env={"HOME": str(home)}, capture_output=True, text=True)
    assert (done.stdout, done.stderr, list(home.iterdir())) == ("[-1.]\n", "", [])
