"""YAML that people can read, and that `parsing` reads back as it was."""

from __future__ import annotations

from typing import Any

import yaml

from qalab.config.forms import Bare, typed


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # PyYAML leaves "1e3" bare, which is a number to our reader; and it does not keep U+0085 or U+2028 in a block.
    needs_quotes = typed(Bare(text)) != text or not text.replace("\n", "").isprintable()
    return dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, '"' if needs_quotes else "|" if "\n" in text else None
    )


def _bare(dumper: _Dumper, text: Bare) -> yaml.ScalarNode:
    """What was read without quotes is written so, and means the same again."""
    if isinstance(typed(text), str):
        return _text(dumper, str(text))
    return dumper.represent_scalar(dumper.resolve(yaml.ScalarNode, text, (True, False)), str(text))  # type: ignore[no-untyped-call]


_Dumper.add_representer(str, _text)
_Dumper.add_representer(Bare, _bare)
_Dumper.add_multi_representer(dict, _Dumper.represent_dict)
_Dumper.add_multi_representer(list, _Dumper.represent_list)


def as_yaml(document: object) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
