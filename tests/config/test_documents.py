import json
import random

import pytest

from qalab.config.documents import Node, read_document
from qalab.config.parsing import parse_yaml

LEAVES = ['a "b": [c', "\\", "", "{", "é\n", -1.5e-07, 12, True, None, [], {}]


def made_up(chance, depth=0):
    if depth and (depth > 3 or chance.random() < 0.4):
        return chance.choice(LEAVES)
    items = [made_up(chance, depth + 1) for _ in range(chance.randint(1, 4))]
    return items if chance.random() < 0.5 else {f'k": {number}': item for number, item in enumerate(items)}


def lines_of(node):
    keys = range(len(node.value)) if isinstance(node.value, list) else node.value
    return [node.line, *(lines_of(node.child(key)) for key in (keys if isinstance(node.value, list | dict) else ()))]


@pytest.mark.parametrize("seed", range(20))
def test_each_value_of_a_json_file_is_on_the_line_that_yaml_gives_it(write, seed):
    path = write("data.json", text := json.dumps(made_up(random.Random(seed)), indent=seed % 3 or None))
    assert lines_of(read_document(path, "file")) == lines_of(Node(parse_yaml(text, path), path, 1))


def test_json_that_is_not_yaml_has_lines_too(write):
    path = write("data.json", json.dumps([{"input": "\N{GRINNING FACE}"}, {"input": "b"}], indent="\t"))
    assert read_document(path, "file").child(1).child("input").line == 6
