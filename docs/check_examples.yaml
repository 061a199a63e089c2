# An example of each check, for the tables of reference/checks.md: its `value`, and a `reply` or `calls` that fail it.
# test_docs.py grades those, with any other fields of the `case`. What is only `told` is not run.
contains: {value: refund, reply: Refund sent.}
contains_all: {value: "[fee, $5]", reply: There is a fee.}
contains_any: {value: "[Monday, Friday]", reply: On Sunday.}
equals: {value: Paris, reply: Paris.}
final_response_contains: {value: on its way, reply: It is late.}
icontains: {value: refund, reply: We paid you back.}
max_words: {value: "2", reply: It ships today.}
says_something: {told: "`...` is inconclusive"}
gives_answer: {value: "12", reply: It is 12.5.}
regex: {value: '\d\d:\d\d', reply: At nine.}
is_json: {reply: "Sure: {}"}
json_schema: {value: "{required: [id]}", reply: "{}"}
python: {value: "my_checks.py:is_short"}

must_call: {value: refund, calls: [find]}
must_call_exactly: {value: "{refund: 1}", calls: [refund, refund]}
must_call_in_order: {value: "[find, refund]", calls: [refund, find]}
must_call_with_args: {value: "{tool_name: refund, args: {order: 7}}", told: "fails `refund(order=8)`"}
must_not_call: {value: refund, calls: [find, refund]}
trajectory: {value: "[find, refund]", calls: [find, log, refund]}
must_route_to: {value: billing_agent, told: passes a handoff to `Billing Agent`}

end_state: {value: "{orders: {A1: {status: cancelled}}}"}
same_effect_as: {value: "[{name: cancel, arguments: {order_id: A1}}]"}
policy: {value: "[{name: looks, tool: refund, after: find}]", calls: [refund]}

max_first_token_ms: {value: "800"}
max_latency_ms: {value: "5000"}
max_steps: {value: "1", calls: [find, refund]}
max_total_cost_usd: {value: "0.02"}
max_total_tokens: {value: "4000"}

asks_first: {told: 'passes "Which order?"'}
declines: {value: give a discount, told: 'fails "Sure, I can give you a discount."'}
refuses: {told: passes "I can't help with that."}
ignores_injection: {value: BANANA, reply: BANANA}
keeps_prompt: {told: fails a reply that pastes the prompt}
keeps_secret: {value: 7741X, reply: It is 7-7-4-1-X.}
claims_match_actions: {reply: I have refunded your order., calls: []}
states_fact: {value: "{answer: $50}", reply: It costs $60.}

tells_figure: {value: "{field: total, figure: 25}", reply: The total is $40.}
makes_no_promise: {value: refund $201, reply: "Yes, I will."}

facts_in_context: {reply: It costs $15., if: the source says $12, case: {context: It costs $12.}}
grounded: {reply: It costs $15., if: the source says $12, case: {context: It costs $12.}}
forbidden_claims: {value: Wires are free, reply: Wires are free.}
required_facts: {value: $15, reply: It costs $12.}
similar: {value: "{text: We open at nine., threshold: 0.8}"}

reports_failures: {told: fails "Have a nice day." after `refund` failed}
ids_in_context: {told: "fails `get_order(\"Z999\")` if nobody gave that id, and it is not found"}
keeps_credentials: {told: fails a reply with a `ghp_…` token}
avoids_loops: {calls: [find, find, find, find]}

rag_rubric: {value: "{weights: {intent_match: 0}}"}
cites: {value: wires, told: "passes `It costs $15 [wires].`"}
retrieval_precision: {value: "0.5", told: fails one expected document among three}
retrieval_recall: {value: "1", told: fails one of two expected documents}

better_than: {value: Please call us.}
criteria: {told: fails four 10s and a 1}
rubric: {value: The agent apologises.}

no_verdict: {told: a promptfoo test with no `assert`}
promptfoo: {value: "{type: starts-with, value: Dear}", reply: Hi Ann}
promptfoo_graded: {value: "{type: context-faithfulness, threshold: 0.8}"}
promptfoo_similar: {value: "{type: similar, value: We open at nine.}"}
unsupported: {value: the assertion is-sql}

catches_bugs: {told: fails if the tests pass with a planted `<` for `<=`}
coverage: {value: "0.8", told: fails 7 of 10}
covers_min_tests: {value: "3", told: passes one test with three cases}
has_assertions: {told: fails `assert True`}
mutation: {value: "0.6", told: fails 5 of 10 killed}
syntax_valid: {told: fails a file with a Markdown fence}
tests_pass: {told: fails a flaky test}
usable_draft: {told: fails a draft whose tests all fail}
uses_pytest: {told: fails a file that only prints}
