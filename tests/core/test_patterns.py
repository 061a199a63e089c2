import copy
import pickle
import re

import pytest

from qalab.core.patterns import lazy_pattern


@pytest.mark.parametrize("made", [lambda same: same, copy.copy, lambda kept: pickle.loads(pickle.dumps(kept))])
def test_a_lazy_pattern_serves_wherever_a_compiled_one_does(made):
    pattern = made(lazy_pattern("b+", re.IGNORECASE))
    assert re.sub(pattern, "-", "aBbc") == pattern.sub("-", "aBbc") == "a-c"
