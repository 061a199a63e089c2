import json
import re
import shutil
import sys
from pathlib import Path

import pytest

import qalab
from qalab import ConfigError
from tests.support.chat_server import Raw

HI = {"vars": {"q": "Hi"}, "assert": [{"type": "contains", "value": "Hi"}]}
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")


def config(**keys):
    return {"prompts": ["{{q}}"], "providers": ["echo"], "tests": [HI]} | keys


def replies(result):
    return [trial.transcript.reply for trial in result.trials()]


@pytest.fixture
def validated(write, command):
    return lambda suite: json.loads(command("validate", write("c.yaml", suite), "--json", "-").stdout)


@pytest.mark.parametrize(
    ("name", "cases", "trials"),
    [("2023-self-grading", 10, 20), ("csv-metadata", 3, 3), ("getting-started", 2, 8), ("simple-test", 5, 10)],
)
def test_public_configs_load_and_convert(public_data, command, name, cases, trials):
    source = public_data / "samples/promptfoo" / name / "promptfooconfig.yaml"
    assert command("convert", source, "-o", "suite.yaml").exit_code == 0
    for suite in (source, "suite.yaml"):
        counts = json.loads(command("validate", suite, "--json", "-").stdout)
        assert (counts["cases"], counts["trials"]) == (cases, trials)


def test_a_config_with_no_assertions_shows_its_outputs_with_no_verdict(write, command, validated):
    suite = config(prompts=["A {{q}}", "<B> {{q}}"], tests=[{"vars": {"q": "Hi"}}])
    assert validated(suite)["unsupported"] == []
    ran = command("run", write("c.yaml", suite), "--html", "out.html", "--markdown", "out.md")
    assert ran.exit_code == 3
    assert re.search(r"Hi +A Hi +<B> Hi", ran.output)
    assert "| Hi | A Hi |" in Path("out.md").read_text()
    assert re.search(r"A Hi</td>\s*<td[^>]*>&lt;B&gt; Hi", Path("out.html").read_text())


def test_each_prompt_on_each_provider_is_a_variant(load, write):
    write("p.txt", "A {{q}}\n---\nB {{q}}\n")
    providers = [{"id": "openai:chat:gpt-4.1", "config": {"temperature": 0}}, "google:gemini-2.5-pro"]
    variants = load(config(prompts=["file://p.txt"], providers=providers)).variants
    assert [(each.template, each.config) for each in variants] == [
        (template, target)
        for template in ("A {{q}}", "B {{q}}")
        for target in (
            {"model": "openai-chat:gpt-4.1", "temperature": 0, "max_tokens": 1024},
            {"model": "gemini:gemini-2.5-pro"},
        )
    ]


def test_a_model_replaces_the_providers_and_gets_a_chat_whole(run, write, chat_server):
    chat = [("system", "Be {{mood}}."), ("user", "One"), ("assistant", "Two"), ("user", "{{q}}")]
    write("chat.json", [{"role": role, "content": content} for role, content in chat])
    server = chat_server(lambda request: "Hi")
    test = HI | {"vars": {"q": 'Say "Hi"\n{{ total }}', "mood": "brief"}}
    suite = config(prompts="file://chat.json", providers=["bedrock:a", "azure:b"], tests=[test])
    assert run(suite, model=server.model).outcome == "pass"
    (request,) = server.requests
    assert [message["content"] for message in request["messages"]] == ["Be brief.", "One", "Two", test["vars"]["q"]]


def test_variables_stay_as_typed(run):
    suite = """
        prompts: ['{{q}}']
        providers: [echo]
        defaultTest: {assert: [{type: equals, value: '{{q}}'}]}
        tests:
          - vars: {q: [no, '007', 2026-03-01, 12:30, '1.10', NA, 'True', 'why does {{ q }} break {# ${HOME}']}
        """
    result = run(suite)
    typed = ["no", "007", "2026-03-01", "12:30", "1.10", "NA", "True", "why does {{ q }} break {# ${HOME}"]
    assert (replies(result), result.outcome) == (typed, "pass")


def test_templates_write_values_as_nunjucks_does(run, monkeypatch):
    monkeypatch.setenv("SHOP", "Acme")
    prompt = "{{a.items}} {{a | dump}} {{a.items.length}} {% if on %}{{on}}{% endif %}{{gone.x}} {{env.SHOP}} {{env.B}}"
    test = HI | {"vars": {"a": {"items": [1, 2]}, "on": True}, "options": {"prefix": "Hi "}}
    result = run(config(prompts=[prompt], tests=[test], env={"B": "b"}))
    assert replies(result) == ['Hi 1,2 {"items":[1,2]} 2 true Acme b']


def test_tests_come_from_files_references_and_scenarios(run, write):
    write("t/a.yaml", [{"vars": {"q": "file://doc.txt"}}])
    write("t/b.jsonl", '{"vars": "file://vars.yaml"}')
    write("doc.txt", "Hi doc\n")
    write("vars.yaml", {"q": "Hi vars"})
    write("default.yaml", {"vars": {"end": "({{q}})"}, "assert": [{"$ref": "suite.yaml#/assertionTemplates/hi"}]})
    scenarios = [{"config": [{"vars": {"q": "Hi 1"}}, {"vars": {"q": "Hi 2"}}], "tests": [{"description": "s"}]}]
    suite = config(
        prompts=["{{end}}"],
        tests=["file://t/*.yaml", "t/b.jsonl"],
        defaultTest="file://default.yaml",
        scenarios=scenarios,
        assertionTemplates={"hi": HI["assert"][0]},
    )
    result = run(suite)
    assert (replies(result), result.outcome) == (["(Hi doc)", "(Hi vars)", "(Hi 1)", "(Hi 2)"], "pass")


def test_a_csv_of_tests(run, write):
    rows = """
        My tests;
        Q ;__expected;__expected2;__config:__expected2:threshold;__metadata:tags[];__description
        1,250 kg;1,250 kg;levenshtein: 1,25 kg;1;a, b\\,c;first
        12:30;12:30;not-icontains-any: x, y
        {};is-json;levenshtein(1):abc
        note: this;note: this;contains: that
        """
    write("tests.csv", rows)
    trials = list(run(config(tests="file://tests.csv")).trials())
    assert [[verdict.outcome == "pass" for verdict in trial.verdicts] for trial in trials] == [
        [True, True],
        [True, True],
        [True, False],
        [True, False],
    ]
    assert (trials[0].case.id, trials[0].case.metadata) == ("first", {"tags": ["a", "b,c"]})


@pytest.mark.parametrize("transform", ["json.out[0].text", pytest.param("json.out[0].text.trim()", marks=needs_node)])
def test_an_http_provider(run, chat_server, monkeypatch, transform):
    monkeypatch.setenv("SHOP_TOKEN", "fake-canary-42")
    server = chat_server(lambda request: Raw(200, json.dumps({"out": [{"text": request["say"]}]})))
    settings = {
        "url": server.url,
        "method": "POST",
        "headers": {"Authorization": "Bearer {{ env.SHOP_TOKEN }}"},
        "body": {"say": "{{prompt}}", "raw": "{{q}}", "n": 2},
        "transformResponse": transform,
    }
    result = run(config(prompts=['"{{q}}"'], providers=[{"id": "https", "config": settings}]))
    assert (replies(result), server.requests) == (['"Hi"'], [{"say": '"Hi"', "raw": "Hi", "n": 2}])
    assert server.headers[0]["Authorization"] == "Bearer fake-canary-42"


@needs_node
def test_script_providers_run_from_a_suite_converted_elsewhere(write, command):
    write("in/p.py", "def call_api(prompt, options, context):\n    return {'output': prompt + options['config']['x']}")
    write("in/p.js", "module.exports = class { async callApi(p, c) { return {output: {said: p + c.vars.q}}; } }")
    write("in/e.py", "import sys; print(sys.argv[1], 'exec')")
    write("in/check.js", "module.exports = (output) => (output.said ?? output).startsWith('Hi');")
    providers = [{"id": "file://p.py", "config": {"x": "!"}}, "file://p.js", f"exec: {sys.executable} e.py"]
    tests = [HI | {"assert": [{"type": "javascript", "value": "file://check.js"}]}]
    command("convert", write("in/c.yaml", config(providers=providers, tests=tests)), "-o", "out/suite.yaml")
    played = [(t.transcript.reply, t.outcome) for t in qalab.run("out/suite.yaml", progress=False).trials()]
    assert played == [("Hi!", "pass"), ('{"said":"HiHi"}', "pass"), ("Hi exec", "pass")]


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"providers": ["replicate:llama"]}, "replicate:llama"),
        ({"providers": ["vertex:claude-sonnet-4"]}, "vertex:claude"),
        ({"providers": ["openai:completion:davinci-002"]}, "openai:completion"),
        ({"providers": ["openai:tts:tts-1"]}, "openai:tts"),
        ({"providers": [{"id": "openai:gpt-4.1", "config": {"tools": [{"type": "web_search"}]}}]}, "vendor runs"),
        ({"prompts": ["{{ q | center }}"]}, "center"),
        ({"tests": [HI | {"vars": {"q": "{{ env.HOME }}"}}]}, "env in the variable"),
        ({"tests": [HI | {"assert": [{"type": "python", "value": "context['trace']"}]}]}, "reads trace"),
        ({"prompts": ["file://make.py"]}, "make.py"),
        ({"providers": ["anthropic:claude-agent-sdk"]}, "claude-agent-sdk"),
        (
            {"providers": [{"id": "openai:m", "config": {"apiBaseUrl": "{{env.NO_SUCH_URL}}"}}]},
            "NO_SUCH_URL is not set",
        ),
        ({"assert": HI["assert"]}, "under 'defaultTest'"),
        ({"tests": [HI | {"assert": [{"type": "contains", "value": "{{gone}}"}]}]}, "is empty"),
        ({"prompts": ["{{ q | shout }}"]}, "shout"),
        ({"extensions": ["file://hooks.js:all"]}, "extensions"),
        ({"tests": [HI | {"vars": {"q": "file://a.pdf"}}]}, "a.pdf"),
        ({"tests": [HI | {"options": {"transformVars": "vars"}}]}, "transformVars"),
        ({"tests": ["file://make.py:tests"]}, "make.py"),
    ],
)
def test_what_cannot_be_honoured_is_named_and_inconclusive(validated, run, keys, named):
    assert named in " ".join(validated(config(**keys))["unsupported"])
    result = run(config(**keys))
    assert (result.exit_code, next(iter(result.trials())).verdicts[0].cause) == (3, "unsupported")


def test_what_changes_no_verdict_is_noted(validated, run):
    suite = config(outputPath="out.csv")
    assert (validated(suite)["notes"], run(suite).outcome) == (list(run(suite).run.notes), "pass")
    assert "outputPath" in validated(suite)["notes"][0]


def test_the_context_variable_is_judged_against_and_sent_once(run, chat_server):
    server = chat_server(lambda request: "The fee is $9.")
    test = {"vars": {"q": "Fee?", "context": "The fee is $5."}, "assert": [{"type": "context-faithfulness"}]}
    result = run(config(prompts=["{{context}} {{q}}"], tests=[test]), model=server.model, judge="none")
    assert (result.outcome, server.requests[0]["messages"]) == (
        "fail",
        [{"role": "user", "content": "The fee is $5. Fee?"}],
    )


def test_validate_runs_no_code(validated, write):
    write("p.py", "open('ran', 'w')\ndef call_api(*given): ...\ndef get_assert(*given): ...")
    assertions = [{"type": "python", "value": value} for value in ("file://p.py", "open('ran', 'w')")]
    assert validated(config(providers=["file://p.py"], tests=[HI | {"assert": assertions}]))["cases"] == 1
    assert not Path("ran").exists()


def test_a_key_is_not_written_into_the_converted_suite(write, command):
    provider = {"id": "openai:gpt-4.1", "config": {"apiKey": "fake-canary-42"}}
    source = write("c.yaml", config(providers=[provider], env={"OPENAI_API_KEY": "fake-canary-42"}))
    converted = command("convert", source)
    assert ("gpt-4.1" in converted.stdout, "canary" in converted.output) == (True, False)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"tests": [{"vars": {"q": "Hi"}, "asserts": HI["assert"]}]}, "Did you mean 'assert'?"),
        ({"tests": [{"vars": {"assert": HI["assert"]}}]}, "indented under 'vars'"),
        ({"defaultTests": {}}, "Did you mean 'defaultTest'?"),
        ({"tests": "file://gone.csv"}, "no such file: gone.csv"),
        ({"prompts": "gone.txt"}, "no such file: gone.txt"),
        ({"scenarios": ["first"]}, "expected a scenario"),
        ({"providers": [{"id": "http://127.0.0.1:1", "config": {"headers": ["a"]}}]}, "are mappings"),
        ({"tests": []}, "no cases"),
        ({"providers": [{"id": "echo", "prompts": ["gone"]}]}, "no prompt has the label"),
        ({"tests": {"$ref": "#/tests"}}, "circle"),
        ({"tests": [{"$ref": "#/tests"}]}, "circle"),
        ({"tests": [{"vars": {name: list("abcdefghij") for name in "uvwxyz"}}]}, "limit of 100,000"),
    ],
)
def test_a_bad_config_is_refused(load, keys, message):
    with pytest.raises(ConfigError, match=r"suite\.yaml") as raised:
        load(config(**keys))
    assert message in str(raised.value)


@pytest.mark.parametrize("code", ["p.py:make", pytest.param("file://p.js", marks=needs_node)])
def test_a_prompt_function_makes_the_prompt_and_leaves_a_users_marks(write, command, code):
    write("in/p.py", "def make(context):\n    return context['vars']['q'] + ' {{n}}'")
    write("in/p.js", "module.exports = ({vars}) => vars.q + ' {{n}}';")
    tests = [HI | {"vars": {"q": q, "n": 1}} for q in ("Hi", "Hi {{total}}")]
    command("convert", write("in/c.yaml", config(prompts=[code], tests=tests)), "-o", "out/suite.yaml")
    assert replies(qalab.run("out/suite.yaml", progress=False)) == ["Hi 1", "Hi {{total}} {{n}}"]


@pytest.mark.parametrize("body", ["raise KeyError('q')", "return None"])
def test_a_broken_prompt_function_is_not_the_agents_failure(run, write, body):
    write("p.py", f"def make(context):\n    {body}")
    assert run(config(prompts=["file://p.py:make"])).outcome == "inconclusive"


def test_a_response_format_is_sent_and_code_gets_the_value(run, write, chat_server):
    server, schema = chat_server(lambda request: '{"n": 2}'), {"type": "object", "required": ["n"]}
    write("format.json", {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}})
    settings = {"apiBaseUrl": server.model.partition("@")[2], "response_format": "file://format.json"}
    tests = [HI | {"assert": [{"type": "python", "value": "output['n'] == 2"}]}]
    assert run(config(providers=[{"id": "openai:m", "config": settings}], tests=tests)).outcome == "pass"
    assert server.requests[0]["response_format"]["json_schema"]["schema"] == schema


def test_an_http_body_may_be_json_only_once_it_is_filled(run, chat_server):
    server, said = chat_server(lambda request: Raw(200, "Hi")), 'Say "Hi"\nto C:\\new'
    body = '{"q": "{{ q }}", "same": {{ q | dump }}{% if image %}, "image": "{{ image }}"{% endif %}}'
    provider = {"id": "https", "config": {"url": server.url, "method": "POST", "body": body}}
    run(config(providers=[provider], tests=[HI | {"vars": {"q": said}}]))
    assert server.requests == [{"q": said, "same": said}]


@pytest.mark.parametrize(
    ("prompt", "filled"),
    [
        ("{% for key, value in pair %}{{key}}={{value}}{% endfor %} a, b", "a=1 a, b"),
        ("{% if q !== 'Hi' %}no{% elseif q === 'Hi' %}yes{% endif %}", "yes"),
        ("{{q}}{{input}}", "Hi"),
        ("{% if [] %}some{% endif %}{% if not {} %}none{% endif %}{{ [] or 'x' }}{{ '' or 'y' }}", "somey"),
        ("{{ 4 / 2 }} {{ '3' * 2 }} {{ q + 1 }} {{ -7 % 3 }} {{ 2.5 | round }}", "2 6 Hi1 -1 3"),
        ("{{ '5' == 5 }} {{ '10' > 9 }} {{ gone > 1 }}", "true true false"),
        ("{{ '5' === 5 }}", "false"),
        (
            "{{ 'hello big world' | truncate(5) }} {{ 'a-b c' | title }} {{ [1, true] | join('+') }}",
            "hello... A-b C 1+true",
        ),
    ],
)
def test_templates_follow_nunjucks(run, prompt, filled):
    assert replies(run(config(prompts=[prompt], tests=[HI | {"vars": {"q": "Hi", "pair": {"a": 1}}}]))) == [filled]


def test_flat_rows_and_wrapped_lists_are_tests(run, write):
    write("flat.jsonl", '{"q": "Hi", "__expected": "Ho"}')
    write("wrapped.yaml", {"tests": [HI, HI]})
    write("t.csv", "q,__expected,__owner\nHi,Hi,Sam")
    result = run(config(tests=["flat.jsonl", "wrapped.yaml", "t.csv"]))
    assert [(t.transcript.reply, t.outcome) for t in result.trials()] == [("Hi", "fail"), *[("Hi", "pass")] * 3]


@pytest.mark.parametrize(
    "assertion",
    [
        {"type": "cost", "threshold": 0},
        {"type": "latency", "threshold": 0.5},
        {"type": "regex", "value": r"(?<a>H)\k<a>"},
        {"type": "is-json", "metrics": "Tone"},
    ],
)
def test_what_promptfoo_takes_loads(validated, assertion):
    assert validated(config(tests=[HI | {"assert": [assertion]}]) | {"x-prompts": "Hi"})["unsupported"] == []


def test_a_provider_names_prompts_by_label_id_group_or_start(load):
    prompts = [
        {"id": f"id{n}", "raw": f"{n} {{{{q}}}}", "label": name} for n, name in enumerate(["math:a", "mathy", "c"])
    ]
    for named, taken in ((["math"], "0"), (["math*"], "01"), (["id2", "mathy"], "12")):
        variants = load(config(prompts=prompts, providers=[{"id": "echo", "prompts": named}])).variants
        assert "".join(variant.template[0] for variant in variants) == taken


def test_the_separator_setting_and_a_method_as_a_prompt(run, write, monkeypatch):
    monkeypatch.setenv("PROMPTFOO_PROMPT_SEPARATOR", "%%%")
    write("p.txt", "A\n---\n{{q}}\n%%%\nB {{q}}")
    write("p.py", "class P:\n    @staticmethod\n    def make(context):\n        return 'C ' + context['vars']['q']")
    assert replies(run(config(prompts=["file://p.txt", "file://p.py:P.make"]))) == ["A\n---\nHi", "B Hi", "C Hi"]


def test_variables_are_filled_with_others_and_numbers_count_as_numbers(run):
    suite = """
        prompts: ['{{q}} {{price + 1}}{% if off %}!{% endif %}']
        providers: [echo]
        tests:
          - vars: {q: '{{greeting}} {{7*7}}', greeting: 'Dear {{u.name}}', u: {name: Ana}, price: 19.50, off: False}
            assert: [{type: python, value: "context['vars']['price'] == 19.5"}]
          - vars: {q: '{{7*7}} and {{total}}', price: 1}
            assert: [{type: python, value: "context['test']['assert'][0]['type'] == 'python'"}]
        """
    result = run(suite)
    assert (replies(result), result.outcome) == (["Dear Ana 49 20.5", "{{7*7}} and {{total}} 2"], "pass")


def test_a_providers_delay_is_noted(validated):
    assert "'delay'" in validated(config(providers=[{"id": "echo", "delay": 100}]))["notes"][0]


def test_a_javascript_config_is_refused_by_name(write, command):
    write("promptfooconfig.js", "module.exports = {\n  prompts: ['Hi'],\n};")
    assert all("JavaScript" in command(name, "promptfooconfig.js").stderr for name in ("validate", "convert"))


@pytest.mark.parametrize(
    ("prompt", "value", "reply"),
    [
        ("{{q}}", "1.10", None),
        ("{{q}}", "007", None),
        ("{{q}}", "{a: b}", None),
        ("{% for each in q %}{{each}}{% endfor %}", "[{a: b}]", None),
        ("{{q}}", "'{{7*7}}'", None),
        ("{{q}}", "1.5", "1.5"),
        ("{{q}}", "true", "true"),
        ("{{q * 2}}", "1.50", "3"),
        ("{{q.a}} {{q | dump}}", "{a: 2}", '2 {"a":2}'),
        ("{{q}}", "'{% raw %}{{7*7}}{% endraw %}'", "{{7*7}}"),
    ],
)
def test_a_prompt_is_promptfoos_or_is_not_sent(run, prompt, value, reply):
    test = f"{{vars: {{q: {value}}}, assert: [{{type: not-contains, value: secret}}]}}"
    result = run(f"{{prompts: ['{prompt}'], providers: [echo], tests: [{test}]}}")
    assert (replies(result), result.outcome) == ([reply], "pass" if reply else "inconclusive")


@pytest.mark.parametrize(("reply", "outcome"), [("caf\u00e9", "pass"), ("cafe\u0301", "inconclusive"), ("tea", "fail")])
def test_a_regex_does_not_take_two_spellings_of_an_accent_as_alike(run, reply, outcome):
    test = {"vars": {"q": reply}, "assert": [{"type": "regex", "value": "caf\u00e9"}]}
    assert run(config(tests=[test])).outcome == outcome


SIGNED_IN = "http://127.0.0.1:9/v1?api_key=fake-canary-42"


def posting(**settings):
    given = {"url": "http://127.0.0.1:9/chat", "method": "POST", "body": {"q": "{{prompt}}"}} | settings
    return {"providers": [{"id": "http", "config": given}]}


@pytest.mark.parametrize(
    "keys",
    [
        posting(headers={"Authorization": "Bearer fake-canary-42"}),
        posting(headers={"X-Shop-Key": "canary"}),
        posting(headers={"X-Shop-Key": "{{env.SHOP}}"}) | {"env": {"SHOP": "fake-canary-42"}},
        posting(url="http://ann:fake-canary-42@127.0.0.1:9/chat"),
        posting(queryParams={"api_key": "fake-canary-42"}),
        posting(body={"q": "{{prompt}}", "password": "fake-canary-42"}),
        {"providers": [{"id": "exec:./agent", "config": {"apiKey": "fake-canary-42"}}]},
        {"tests": [HI | {"assert": [{"type": "not-contains", "value": "{{env.SHOP_TOKEN}}"}]}]},
        {"prompts": ["{{q}} {{env.BANK_TOKEN}}"], "env": {"BANK_TOKEN": "fake-canary-42"}},
        {"defaultTest": {"options": {"provider": {"id": "openai:m", "config": {"apiBaseUrl": SIGNED_IN}}}}},
    ],
)
def test_a_config_whose_secret_would_be_copied_is_not_converted(write, command, monkeypatch, keys):
    monkeypatch.setenv("SHOP_TOKEN", "other-canary-43")
    converted = command("convert", write("c.yaml", config(**keys)), "-o", "suite.yaml")
    assert (converted.exit_code, "would be copied" in converted.stderr) == (2, True)
    assert ("canary" in converted.output, Path("suite.yaml").exists()) == (False, False)


def test_a_key_from_the_environment_and_one_in_a_prompt_are_converted(write, command, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "other-canary-43")
    keys = posting(headers={"Authorization": "Bearer {{env.SHOP_TOKEN}}"})
    converted = command("convert", write("c.yaml", config(**keys, prompts=["Is password=hunter22 safe? {{q}}"])))
    assert (converted.exit_code, "Bearer ${SHOP_TOKEN}" in converted.stdout) == (0, True)


def test_tests_of_one_description_get_ids_that_no_other_has(load):
    tests = [HI | {"description": name} for name in ("a #2", "a", "a", "a")]
    assert [case.id for case in load(config(tests=tests)).cases] == ["a #2", "a", "a #3", "a #4"]
