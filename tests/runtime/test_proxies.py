import pytest
from yarl import URL

from qalab.runtime.http import proxy_for


@pytest.mark.parametrize("setting", ["http://127.0.0.1:3128", "127.0.0.1:3128"])
def test_a_proxy_needs_no_scheme_and_is_not_for_this_machine(monkeypatch, setting):
    monkeypatch.setenv("https_proxy", setting)
    monkeypatch.setenv("no_proxy", "near.test")
    proxies = [proxy_for(URL(f"https://{host}")) for host in ("far.test", "near.test", "localhost")]
    assert proxies == ["http://127.0.0.1:3128", None, None]
