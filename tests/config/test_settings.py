import os
from pathlib import Path

import pytest

from qalab import ConfigError
from qalab.config.settings import Settings

SUITE = {"target": {"system_prompt": "Be brief."}, "cases": [{"input": "Hi", "checks": [{"equals": "Hello"}]}]}


def test_dotenv_gives_the_model_its_key_and_the_home(run, write, chat_server):
    server = chat_server(lambda request: "Hello")
    write(".env", f"QALAB_MODEL={server.model}\nexport QALAB_API_KEY='dummy key'  # mine\nQALAB_HOME=state\n")
    assert run(SUITE).outcome == "pass"
    assert server.headers[0]["Authorization"] == "Bearer dummy key"
    assert Path("state/qalab.db").exists()
    assert not Path(".qalab").exists()
    assert "QALAB_API_KEY" not in os.environ


def test_the_environment_comes_before_dotenv_unless_it_is_empty(write, monkeypatch):
    write(".env", "QALAB_MODEL=file\nQALAB_JUDGE=file\n")
    monkeypatch.setenv("QALAB_MODEL", "environment")
    monkeypatch.setenv("QALAB_JUDGE", "")
    assert [Settings.load().get(name) for name in ("QALAB_MODEL", "QALAB_JUDGE")] == ["environment", "file"]


def test_the_option_comes_before_the_suite_and_the_suite_before_the_settings(run, chat_server, monkeypatch):
    option, own, setting = (chat_server(lambda request: "Hello") for _ in range(3))
    monkeypatch.setenv("QALAB_MODEL", setting.model)
    run(SUITE | {"target": {"model": own.model}})
    run(SUITE | {"target": {"model": own.model}}, model=option.model)
    assert [len(server.requests) for server in (option, own, setting)] == [1, 1, 0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_dotenv_as_windows_saves_it(encoding):
    Path(".env").write_bytes("QALAB_MODEL=local:tiny\r\n".encode(encoding))
    assert Settings.load().get("QALAB_MODEL") == "local:tiny"


def test_a_switch_is_on_or_off():
    settings = Settings({"A": "On", "B": "0", "C": "maybe"})
    assert [settings.switch(name) for name in "ABD"] == [True, False, None]
    with pytest.raises(ConfigError, match="C must be on or off, not 'maybe'"):
        settings.switch("C")
