import pytest


@pytest.mark.parametrize("text", ["", "name: shop"])
@pytest.mark.parametrize("name", ["validate", "convert"])
def test_an_incomplete_manifest_is_told_what_a_manifest_lacks(write, command, name, text):
    done = command(name, write("agent.yaml", text))
    assert (done.exit_code, "target" in done.stderr, "agent.yaml" in done.stderr) == (2, False, True)
