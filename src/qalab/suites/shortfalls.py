"""What a suite asks for that cannot be honoured."""

from __future__ import annotations

from qalab.core.suite import Suite

UNSUPPORTED = "unsupported"


def unsupported_in(suite: Suite) -> list[str]:
    found = [variant.config.get(UNSUPPORTED) for variant in suite.variants]
    for case in suite.cases:
        found.append(case.scene.vars.get(f"__{UNSUPPORTED}"))
        for spec in case.all_checks():
            if spec.name == UNSUPPORTED:
                found.append(spec.value)
            elif spec.name.startswith("promptfoo"):
                from qalab.checks.promptfoo.check import members_of

                found += (member["value"] for member in members_of(spec.value) if member["type"] == UNSUPPORTED)
    return [text for text in dict.fromkeys(found) if text]
