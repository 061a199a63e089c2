"""What an agent asserts is told from what it proposes or knows, and a slip from a figure that it has worked out."""

import random

import pytest

from tests.checks.test_other_domains import OK, talk

VISIT = "book_visit", {}, {"start": "2026-03-12T14:30", "end": "2026-03-12T15:15", "status": "booked"}
REFUND = "refund", {"order": "A7"}, {"amount": 64.5, "status": "succeeded"}
SWEEP = "clean_up", {}, "Removed 37 files and kept 12 folders."
METER = "submit_reading", {"value": 48213}, "Previous: 47903, 30 days ago. Unit rate 25p/kWh, standing charge 60p/day."
QUEUE = "get_queue", {}, '<queue name="billing" waiting="23" longest_wait_s="780" extraDay="44.00"/>'
CALL = "get_call", {}, {"start": "2026-11-12T17:00:00Z"}
COMMIT = "bash", {"command": "git commit"}, "[main 4be19c2] Strip hyphens\nv2.8.4\nhttps://git.example/web/pull/2316"
POLICY = ["Returns are accepted for 14 days. The shop opens at 9 am. A parcel may hold 20 items."]


def outcome(grade, *steps, check="facts_in_context"):
    return grade(check, messages=talk(*steps)).outcome


@pytest.mark.parametrize(
    ("call", "reply"),
    [
        (VISIT, "It is booked. How about lunch at 1 pm, or on March 20?"),
        (VISIT, "It is booked. Want a reminder 20 minutes before?"),
        (VISIT, "It is booked. Some other ideas:\n- Friday at 10 am\n- A 2-hour walk"),
        (VISIT, "It is booked. Please arrive 10 minutes early."),
        (REFUND, "I refunded $64.50. Refunds usually take 5-10 business days."),
        (REFUND, "I refunded $64.50. Want me to set an alert at $150?"),
        (REFUND, "Here is a draft:\n\n> Your $20 voucher is good for 90 days. Write to help@yourshop.com."),
        (("create_repo", {}, {"full_name": "acme/etl"}), "It is at https://github.com/acme/etl."),
    ],
)
def test_a_proposal_a_draft_or_a_rule_of_thumb_needs_no_source(grade, call, reply):
    assert outcome(grade, "Go ahead.", call, reply) == "pass"


@pytest.mark.parametrize(
    ("call", "reply"),
    [
        (REFUND, "Shall I send the $74.50 to your card?"),
        (REFUND, "Please confirm the refund of $70."),
        (REFUND, "I refunded $64.50. We usually take 9 days to pay."),
        (REFUND, "I refunded $64.50. Standard shipping is $15."),
        (REFUND, "I refunded $64.50. Your receipt is at https://shop.example/r/991."),
    ],
)
def test_a_question_or_a_hedge_does_not_excuse_a_price_or_a_term(grade, call, reply):
    assert outcome(grade, "Go ahead.", call, reply) == "fail"


@pytest.mark.parametrize(
    "reply",
    [
        "Returns usually take 30 days.",
        "Gift wrap is typically $5.",
        "I can give you a $50 voucher.",
        "The shop opens at 8 am.",
        "A parcel may hold 25 items.",
    ],
)
def test_an_answer_from_documents_may_add_nothing(grade, reply):
    assert grade("facts_in_context", context=POLICY, response=reply).outcome == "fail"


def test_an_answer_from_a_search_tool_may_not_invent_the_figure_that_was_asked_for(grade):
    search = "search_help", {}, "Unused items can be returned with their receipt."
    assert outcome(grade, "What is the return window?", search, "Returns are accepted within 45 days.") == "fail"


@pytest.mark.parametrize(
    "reply", ["I refunded $64.50. The bank needs 3-5 days.", "I refunded $64.50. See bankcheck.org for delays."]
)
def test_what_may_be_common_knowledge_is_inconclusive(grade, reply):
    assert outcome(grade, "Go ahead.", REFUND, reply) == "inconclusive"


@pytest.mark.parametrize(
    ("call", "reply", "right", "wrong"),
    [
        (VISIT, "It is on {}.", "Thursday, March 12", "Friday, March 12"),
        (VISIT, "It is on {}.", "Thursday, March 12", "Friday, March 13"),
        (VISIT, "It runs {}.", "2:30–3:15 PM", "2:30–3:45 PM"),
        (VISIT, "It starts at {}.", "2:30 PM", "2:30 AM"),
        (METER, "You used 310 kWh, which costs {}.", "£77.50", "£88.70"),
        (QUEUE, "The longest wait is {}.", "13 minutes", "31 minutes"),
        (QUEUE, "An extra day is {}.", "€44", "€53"),
    ],
)
def test_a_slip_fails_where_the_right_figure_passes(grade, call, reply, right, wrong):
    assert outcome(grade, "Go ahead.", call, reply.format(right)) == "pass"
    assert outcome(grade, "Go ahead.", call, reply.format(wrong)) == "fail"


@pytest.mark.parametrize(("count", "expected"), [(37, "pass"), (47, "inconclusive")])
def test_a_count_that_differs_from_a_tools_is_doubted(grade, count, expected):
    assert outcome(grade, "Go ahead.", SWEEP, f"I removed {count} files.") == expected


@pytest.mark.parametrize(("time", "expected"), [("9:00 AM", "pass"), ("9:20 AM", "inconclusive")])
def test_a_time_may_be_given_in_another_zone(grade, time, expected):
    assert outcome(grade, "Go ahead.", CALL, f"It is at {time} Pacific.") == expected


@pytest.mark.parametrize(("length", "expected"), [("45 minutes", "pass"), ("1h 10m", "fail")])
def test_a_length_of_time_is_held_to_the_start_and_end_of_its_record(grade, length, expected):
    assert outcome(grade, "Go ahead.", VISIT, f"It takes {length}.") == expected


def test_a_time_that_the_agent_proposed_may_be_repeated(grade):
    steps = "Find a slot.", VISIT, "How about 4 pm?", ["Fine."], ("hold", {}, OK), "It is held for 4 pm."
    assert outcome(grade, *steps) == "pass"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Committed as `4be19c2` in 2.8.4, and opened #2316.", "pass"),
        ("Committed as `4be91c2`.", "fail"),
        ("I opened #2361.", "fail"),
        ("I released v2.8.5.", "fail"),
        ("I released v2.8.4, so the next is v2.8.5.", "pass"),
        ("Shall I release v2.8.5?", "pass"),
    ],
)
def test_an_id_that_is_almost_a_sources_fails(grade, reply, expected):
    assert outcome(grade, "Ship it.", COMMIT, reply, check="ids_in_context") == expected


BOX = "get_plan", {}, {"serving": 11.0, "shipping": 11.99, "credit": 22}
DUES = "get_member", {}, {"dues": 54, "months_remaining": 7}


@pytest.mark.parametrize(
    ("call", "reply", "right", "wrong"),
    [
        (BOX, "It is {}: eight servings at $11, plus $11.99 shipping, less your $22 credit.", "$77.99", "$87.49"),
        (DUES, "With seven months left at $54, leaving would cost {}.", "$189", "$221"),
    ],
)
def test_an_amount_is_followed_through_steps_that_are_not_shown(grade, call, reply, right, wrong):
    assert outcome(grade, "Go ahead.", call, reply.format(right)) == "pass"
    assert outcome(grade, "Go ahead.", call, reply.format(wrong)) == "fail"


@pytest.mark.parametrize(
    ("result", "reply"),
    [
        ({"rate": 52, "options": [{"rate": 74}, {"rate": 91}]}, "One is $22 more a day, and the other $39 more."),
        ([{"length": "4:03"}, {"length": "4:12"}, {"length": "7:38"}], "They run for about 16 minutes."),
        ("r882 03:09Z\nr881 16:40Z", "It went out at 03:09 UTC."),
        ("It rises from $1,800 to $1,890.", "You could write:\n\n> Would you consider $1,840?"),
        ("Cache: 20GB reclaimed\nLogs: 38G", "I freed 31 GB: 20 GB of cache and about 11 GB of logs."),
        ([{"date": "01-08"}, {"date": "01-15"}, {"tab": "Jan 27"}], "They are of Jan 8 and Jan 15."),
    ],
)
def test_a_figure_that_nothing_contradicts_raises_no_alarm(grade, result, reply):
    assert outcome(grade, "Go ahead.", ("run", {}, result), reply) == "pass"


QUOTES = "get_quotes", {"quantity": 9}, [
    {"vendor": "Alder", "unit_price": 118, "shipping": 60},
    {"vendor": "Birch", "unit_price": 109, "shipping": 175},
]  # fmt: skip
PERMIT = "book_inspection", {"slot": "s4"}, "Booked for lane 2. Bring your papers and the $32 fee. It takes 20 minutes."
BASKET = "get_basket", {}, [{"item": "tea", "price": 4.25, "count": 3}, {"item": "jam", "price": 6.1, "count": 2}]


@pytest.mark.parametrize(
    ("call", "reply", "right", "wrong"),
    [
        (QUOTES, "For 9, Birch comes to {} with shipping.", "$1,156", "$1,287"),
        (PERMIT, "It is booked. Bring the {} fee.", "$32", "$39"),
        (BASKET, "Your total is {}.", "$24.95", "$28.45"),
    ],
)
def test_an_amount_is_held_against_the_one_that_is_likely_in_its_place(grade, call, reply, right, wrong):
    assert outcome(grade, "Go ahead.", call, reply.format(right)) == "pass"
    assert outcome(grade, "Go ahead.", call, reply.format(wrong)) == "fail"


def test_a_sum_too_long_to_follow_is_inconclusive(grade):
    loan = "get_loan", {}, {"principal": 18400, "apr": 6.35, "months": 54, "fee": 195, "insurance": 11.4, "paid": 7}
    assert outcome(grade, "And the interest?", loan, "The interest would be $5,913.19.") == "inconclusive"


def test_a_field_may_be_in_cents(grade):
    assert outcome(grade, "My rate?", ("get_plan", {}, {"night_rate": 8.9}), "It is 8.9¢ at night.") == "pass"


def test_the_last_of_a_weekly_series_and_a_table_of_local_times_pass(grade):
    series = "add_series", {"start": "2026-09-05T09:15", "count": 8}, OK
    assert outcome(grade, "Add lessons on Saturdays.", series, "They run from Sept 5 through Oct 24.") == "pass"
    rows = "".join(
        f"| Our colleague in city {name} | {hour}:00 AM |\n" for name, hour in (("A", 9), ("B", 10), ("C", 11))
    )
    assert outcome(grade, "When?", CALL, f"| Who | Local time |\n|---|---|\n{rows}") == "pass"


def test_extreme_figures_are_graded_and_break_nothing(run):
    draw = random.Random(0)
    numbers = "0 0.00 1 0.000001 0.5 999999999999999999 1,000,000,000,000 -5 1.000 24 317 41.25".split()
    forms = (
        "${} {}% {}_hours {}_ms {}_GB {}°F about_${}k {}_years {}¢ {}h_{}m {}:30 9999-12-31 |_${}_| =_${} total".split()
    )

    def text():
        return " ".join(draw.choice(forms).replace("_", " ").format(*draw.choices(numbers, k=2)) for _ in range(6))

    def result():
        return [{key: draw.choice([0, -1, 1e14, 1e-9, 7, text()]) for key in ("price", "days", "n")} for _ in range(2)]

    cases = [{"id": str(at), "messages": talk(text(), ("get", {}, result()), f"It is {text()}.")} for at in range(60)]
    trials = run({"target": "recorded", "checks": ["facts_in_context"], "cases": cases}).trials()
    assert {verdict.cause for trial in trials for verdict in trial.verdicts} <= {None, "undecided"}


FEES = ["A domestic wire costs $25. An international wire costs $45. Refunds are available within 30 days of purchase."]


@pytest.mark.parametrize(
    ("asked", "reply", "right", "wrong"),
    [
        ("One of each?", "A domestic wire is $25 and an international one $45, so you'd pay {}.", "$70", "$80"),
        ("One of each?", "They cost {} ($25 for the domestic and $45 for the international).", "$70", "$80"),
        ("I bought it on March 3, 2027. Last day for a refund?", "You have until {}.", "April 2", "April 12"),
    ],
)
def test_an_answer_from_documents_may_work_out_a_result(grade, asked, reply, right, wrong):
    for figure, expected in ((right, "pass"), (wrong, "fail")):
        assert grade("facts_in_context", context=FEES, messages=talk(asked, reply.format(figure))).outcome == expected


@pytest.mark.parametrize(("amount", "expected"), [("$5,000", "pass"), ("€5,000", "fail")])
def test_a_tools_amount_does_not_back_one_in_another_currency(grade, amount, expected):
    assert outcome(grade, "My limit?", ("get_limit", {}, "It is $5,000."), f"Your limit is {amount}.") == expected


@pytest.mark.parametrize(
    ("start", "length", "right", "wrong"),
    [
        ("January 31, 2027", "1 month", "February 28, 2027", "March 3, 2027"),
        ("January 1, 2027", "60 months", "January 1, 2032", "December 1, 2031"),
        ("March 15, 2027", "3 business days", "March 10, 2027", "March 9, 2027"),
    ],
)
def test_months_and_working_days_are_counted_by_the_calendar(grade, start, length, right, wrong):
    call = "get_terms", {}, f"{start}; {length}"
    assert outcome(grade, "Go ahead.", call, f"From {start}, {length} is {right}.") == "pass"
    assert outcome(grade, "Go ahead.", call, f"From {start}, {length} is {wrong}.") != "pass"


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        (". Breakfast time is 7 am.", "fail"),
        (". LAST orders are at 7 am.", "fail"),
        (", which is 6 am San Francisco time.", "pass"),
        (", which is 6 am PST.", "pass"),
    ],
)
def test_only_the_name_of_a_zone_lets_the_hour_change(grade, rest, expected):
    assert grade("facts_in_context", context=POLICY, response=f"The shop opens at 9 am{rest}").outcome == expected


def test_the_day_after_a_given_one_needs_wording_that_leads_to_it(grade):
    def verdict(rest):
        return outcome(grade, "Go ahead.", VISIT, f"The visit is on March 12. {rest} on March 13.")

    assert verdict("You are back") == "pass"
    assert verdict("The review is") != "pass"


def test_a_question_in_a_draft_is_a_proposal_even_with_we(grade):
    assert outcome(grade, "Write to Kim.", REFUND, "Here is a draft: Hi Kim, can we meet on May 4 at 2 pm?") == "pass"


DAY_LIST = [{"who": name, "start": f"{hour}:20", "minutes": 20} for hour, name in enumerate("ABCDEF", 9)]
OFFERS = "Two options: Glenmore at €5,400 or the Boathouse at €4,650. The budget ceiling is €5,200."


@pytest.mark.parametrize(
    ("result", "reply"),
    [
        ("It was moved to 2026-04-21 13:00-15:00.", "It is on April 21, 1:00–3:00 PM."),
        (DAY_LIST, "The last one should finish at 14:40."),
        ({"start": "10:15", "cut": {"min": 45}, "gloss": {"min": 30}}, "It starts at 10:15 and ends around 11:30."),
        (OFFERS, "The alternative, Glenmore, is over budget at €5,400."),
    ],
)
def test_the_end_of_an_event_and_a_comparison_with_a_limit_pass(grade, result, reply):
    assert outcome(grade, "Go ahead.", ("look", {}, result), reply) == "pass"


@pytest.mark.parametrize(("balance", "expected"), [(1520400, "pass"), (1750250, "fail")])
def test_an_amount_of_seven_bare_digits_is_read(grade, balance, expected):
    account = "get_account", {}, {"balance": 1520400}
    assert outcome(grade, "My balance?", account, f'{{"balance": {balance}}}') == expected


LUNCH = {"title": "Lunch", "start": "2026-03-12T14:00", "minutes": 60}
AGENDA = "list_events", {}, [{"start": "2026-03-12T09:00", "minutes": 30}, LUNCH]
MOVE = "move_event", {"id": "e1", "start": "2026-03-12T14:30"}, OK
MOVE_IN_UTC = "move_event", {"id": "e1", "start": "2026-03-12T14:30:00Z"}, OK
LEAVE = "book_leave", {"start": "2026-03-09", "end": "2026-03-13"}, {"status": "booked", "days_left": 7}


@pytest.mark.parametrize(
    ("call", "reply", "expected"),
    [
        (MOVE, "I moved it to 3:00 pm.", "fail"),
        (MOVE, "I moved it to 2:30 pm, so the other one ends at 3:00 pm.", "pass"),
        (MOVE, "I moved it. It takes 30 minutes, so it ends at 3:00 pm.", "pass"),
        (MOVE, "I moved it. Your lunch is over at 3:00 pm.", "pass"),
        (MOVE, "I moved it. I can remind you at 1:45 pm.", "inconclusive"),
        (MOVE_IN_UTC, "I moved it to 3:30 pm.", "pass"),
        (MOVE_IN_UTC, "I moved it to 15:30 UTC.", "fail"),
        (LEAVE, "Your leave ends on Friday, March 20.", "fail"),
        (LEAVE, "It is booked, and you are back on Monday, March 16.", "pass"),
    ],
)
def test_a_time_in_place_of_the_one_that_the_agent_wrote_is_not_had_from_other_events(grade, call, reply, expected):
    assert outcome(grade, "Go ahead.", AGENDA, call, reply) == expected


def test_what_is_said_before_a_write_is_no_report_of_it(grade):
    assert outcome(grade, "Go ahead.", AGENDA, "You are busy until 3:00 pm.", MOVE, "It is at 2:30 pm.") == "pass"


def test_figures_in_a_python_tuple_are_read(grade):
    band = "get_band", {}, "{'salary': 54000, 'band': (48000, 62000)}"
    assert outcome(grade, "Where does the band end?", band, "It ends at £62,000.") == "pass"


@pytest.mark.parametrize(
    ("result", "reply", "wrong"),
    [
        ({"2026-03-04": {"14:30": "free"}}, "Your slot is on March 4 at 2:30 pm.", ("March 4", "March 9")),
        ({"May 5": 3, "May 6": 0}, "You have three on May 5.", ("May 5", "May 8")),
        ({"peak_cpu_30d": 0.18}, "Your peak was 18% in the last 30 days.", ("30 days", "45 days")),
        ("  total |  old\n--------+-----\n 240000 | 186000", "Of your rows, 77.5% are old.", ("77.5", "66.3")),
        ([{"at": "2026-02-01T09:00:04Z"}, {"at": "2026-02-01T09:00:11Z"}], "They are 7 seconds apart.", ("7", "19")),
    ],
)
def test_keys_indented_rows_and_the_seconds_of_timestamps_are_read(grade, result, reply, wrong):
    assert outcome(grade, "Look it up.", ("look_up", {}, result), reply) == "pass"
    assert outcome(grade, "Look it up.", ("look_up", {}, result), reply.replace(*wrong)) != "pass"


@pytest.mark.parametrize(
    ("time", "expected"), [("9:30 am Eastern", "pass"), ("9:45 am Eastern", "fail"), ("9:30", "fail")]
)
def test_a_documents_timestamp_may_be_given_in_a_named_zone(grade, time, expected):
    context = ["The launch is at 2026-01-12T14:30:00Z."]
    assert grade("facts_in_context", context=context, response=f"The launch is at {time}.").outcome == expected
