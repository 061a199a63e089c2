"""What a suite asks for that cannot be honoured."""

from __future__ import annotations

from qalab.core.suite import Suite
from qalab.suites.checks import check_class

UNSUPPORTED = "unsupported"


def unsupported_in(suite: Suite) -> list[str]:
    found = [variant.config.get(UNSUPPORTED) for variant in suite.variants]
    for case in suite.cases:
        found.append(case.scene.vars.get(f"__{UNSUPPORTED}"))
        for spec in case.all_checks():
            found += check_class(spec.name)[0].unsupported(spec.value)
    return [text for text in dict.fromkeys(found) if text]
