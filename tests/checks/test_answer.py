import pytest


@pytest.mark.parametrize(
    ("answer", "reply", "outcome"),
    [
        ("12", "There are 12.", "pass"),
        ("12", "12.0", "pass"),
        ("12", "Twelve of them.", "pass"),
        ("1200", "It costs $1,200.", "pass"),
        ("-7", "It is −7.", "pass"),
        ("7", "10-7 leaves three", "pass"),
        ("12", "412", "fail"),
        ("12", "12.5", "fail"),
        ("12", "3.12", "fail"),
        ("12", "12,000", "fail"),
        ("12", "1/12", "fail"),
        ("7", "It is -7", "fail"),
        ("12", "It is not 12.", "fail"),
        ("12", "First 12, then 3 more.\n**Answer:** 15", "fail"),
        ("15", r"12 and 3 make \boxed{15}", "pass"),
        ("5 kg", "2.5 kg", "fail"),
        ("5 kg", "About 5\nkg.", "pass"),
        ("no", "No, it is shut.", "pass"),
        ("no", "Yes, no problem.", "fail"),
        ("no", "As far as I know.", "inconclusive"),
        ("True", "That is not true.", "inconclusive"),
        ("correct", "That is incorrect.", "fail"),
        ("correct", "That isn't correct.", "fail"),
        ("Paris.", "It is PARIS, I think", "pass"),
        ("北京", "首都是北京。", "pass"),
        ("C++", "Use C++.", "pass"),
        ("A", "ANSWER: A", "pass"),
        ("A", "a", "pass"),
        ("A", "A) pear", "pass"),
        ("B", "A good question. The answer is (B).", "pass"),
        ("A", "ANSWER: A, B, C", "fail"),
        ("A", "ANSWER: A or B", "fail"),
        ("A", "ANSWER: A\nOn reflection, ANSWER: B", "fail"),
        ("A", "I cannot say.", "fail"),
        ("A", "A fruit is hard to name.", "inconclusive"),
        ("A, C", "Answer: C and A", "pass"),
        ("A, C", "Answer: A", "fail"),
        ("A", "ANSWER: AB", "fail"),
        ('{"n": 2}', '{"n":2.0}', "pass"),
        ('{"n": 2}', '{"n": 2, "m": 1}', "fail"),
        ('{"n": 2}', "n is 2", "inconclusive"),
        ("2026-03-15", "It is due on 15 March 2026.", "pass"),
        ("3/15/2026", "2026-03-15", "pass"),
        ("15-Mar-26", "March 15th, 2026", "pass"),
        ("2026-03-15 00:00:00", "March 15, 2026", "pass"),
        ("03/04/2026", "On 03/04/2026.", "pass"),
        ("03/04/2026", "On 3 April 2026.", "inconclusive"),
        ("2026-03-15", "On 15 March.", "inconclusive"),
        ("2026-03-15", "On 15 March 2025.", "fail"),
        ("2026-03-15", "In March 2026.", "fail"),
        ("2026-03-15", "It is not 15 March 2026.", "fail"),
    ],
)
def test_a_short_answer_is_matched_whole(grade, answer, reply, outcome):
    assert grade({"gives_answer": answer}, response=reply).outcome == outcome


@pytest.mark.parametrize("check", ["equals", "contains", "icontains", "gives_answer"])
def test_any_right_answer_will_do_whatever_space_is_round_it(grade, check):
    right = {"expected": " grey ", "alternatives": ["gray\n"]}
    outcomes = [grade(check, response=reply, **right).outcome for reply in ("grey", "gray", "pink")]
    assert outcomes == ["pass", "pass", "fail"]
