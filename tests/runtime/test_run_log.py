def test_each_run_keeps_its_own_log_with_the_agents_traceback(run, write):
    write("agent.py", "def reply(text):\n    return {}[text]")
    target = {"python": "agent.py:reply"}
    results = [run({"target": target, "cases": [{"input": word, "checks": ["is_json"]}]}) for word in ("fig", "plum")]
    first, second = (result.log.read_text(encoding="utf-8") for result in results)
    assert 'agent.py", line 2, in reply' in first
    assert "KeyError: 'fig'" in first
    assert "'fig'" not in second
    assert f"run {results[1].run.id} finished" in second


def test_an_agents_text_cannot_forge_an_entry_or_drive_the_terminal(run, write):
    write("agent.py", "def reply(text):\n    raise ValueError(text)")
    case = {"input": "\n2026-01-01 INFO forged \x1b[2J", "checks": ["is_json"]}
    log = run({"target": {"python": "agent.py:reply"}, "cases": [case]}).log.read_text(encoding="utf-8")
    assert "\n    2026-01-01 INFO forged \\x1b[2J" in log
    assert "\n2026-01-01 INFO forged" not in log
