import json

AGENT = "def reply(text):\n    return 'The fee is $15.'\n"


def user(request):
    said = json.loads(request["messages"][-1]["content"])["conversation"]
    return json.dumps({"done": bool(said), "message": "What is the fee?"})


def test_a_simulated_conversation_that_was_over_is_still_over_once_damaged(command, write, chat_server):
    write("agent.py", AGENT)
    case = {"turns": [{"simulate": {"goal": "Learn the fee."}}], "checks": [{"contains": "$15"}]}
    suite = {"target": {"python": "agent.py:reply"}, "simulator": chat_server(user).model, "cases": [case]}
    result = json.loads(command("mutate", write("suite.yaml", suite), "--json", "-").stdout)
    outcomes = {trial["category"]: trial["outcome"] for trial in result["trials"]}
    assert (outcomes["change_figure"], outcomes["negate"]) == ("pass", "fail")
