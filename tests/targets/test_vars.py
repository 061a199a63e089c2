from tests.support.agent_server import AgentServer

VARS = {"user": "ann/é {{input}}", "tier": 2}


def test_a_model_gets_vars_in_its_prompt_and_the_checks_know_them(grade, chat_server):
    server = chat_server(lambda request: "You have $40.")
    target = {"model": server.model, "system_prompt": "The balance is {{vars.sum}}. Keep {{this}}."}
    trial = grade("facts_in_context", target=target, vars={"sum": "$40"})
    assert server.requests[0]["messages"][0]["content"] == "The balance is $40. Keep {{this}}."
    assert trial.outcome == "pass"


def test_vars_stay_text_in_a_url_a_header_and_a_body(grade):
    seen = []
    agent = AgentServer(lambda request: seen.append(request) or {"text": "Hi"})
    http = {"url": agent.url + "/{{vars.user}}", "headers": {"X-Tier": "t{{vars.tier}}"}}
    target = {"http": http | {"body": {"say": "{{input}}", "all": "{{vars}}", "tier": "{{vars.tier}}"}}}
    grade({"equals": "Hi"}, target=target, vars=VARS)
    unsent = grade({"equals": "Hi"}, target=target, vars=VARS | {"tier": "2\nX-Other: 1"})
    agent.close()
    (request,) = seen
    assert request.path.endswith("/ann%2F%C3%A9%20%7B%7Binput%7D%7D")
    assert (request.headers["X-Tier"], request.json) == ("t2", {"say": "Hello", "all": VARS, "tier": 2})
    assert unsent.verdicts[0].cause == "bad_request"


def test_what_a_live_agent_is_handed_in_vars_is_no_invention(grade, write):
    write("agent.py", "def reply(text, vars):\n    return {'text': f'You have {vars[\"sum\"]}.', 'tool_calls': []}")
    trial = grade("facts_in_context", target={"python": "agent.py:reply"}, vars={"sum": "$40"}, context="Fees are low.")
    assert trial.outcome == "pass"
