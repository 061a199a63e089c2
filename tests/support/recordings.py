"""Recorded suites in shorthand: a word is a case, and each letter a repeat that passes, fails or is inconclusive."""

RESPONSES = {"p": "yes", "f": "no", "i": None}


def recorded(words, **keys):
    cases = [
        {"id": f"c{number}", "input": "Hi", "repeat": repeat, "response": RESPONSES[letter]}
        for number, word in enumerate(words.split())
        for repeat, letter in enumerate(word)
    ]
    return {"target": "recorded", "checks": [{"equals": "yes"}], "cases": cases, **keys}


def ruling(result, rule):
    (found,) = (each for each in result.gate if each.rule == rule)
    return found
