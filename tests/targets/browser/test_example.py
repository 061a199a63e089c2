"""The people directory, evaluated by its own command."""

import json
import shutil
import socket
import subprocess
import sys

from qalab.suites.loader import load_suite
from tests.conftest import ROOT
from tests.support.chat_pages import needs_chromium

EXAMPLE = ROOT / "examples" / "people-directory"
ROUTES = ("receiver", "phoenix", "page")


def evaluate(folder, route, phoenix_url, *options):
    """Starts the command, and gives a function that waits for its result."""
    shutil.copytree(EXAMPLE, folder)
    with socket.create_server(("127.0.0.1", 0)) as free:
        for path in (folder / "evaluate.py", folder / "receiver.yaml"):
            path.write_text(path.read_text().replace("4318", str(free.getsockname()[1])))
    command = [sys.executable, "evaluate.py", "--route", route, "--phoenix-url", phoenix_url, "--json", "-", *options]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE)
    return lambda: (json.loads(process.communicate(timeout=300)[0])["trials"], process.returncode)


def work(trials):
    exchanges = [exchange for trial in trials for exchange in trial["transcript"]["exchanges"]]
    return [
        [(event.get("name") or event["to"], event.get("arguments")) for event in exchange["events"][:-1]]
        for exchange in exchanges
    ]


@needs_chromium
def test_three_routes_agree_on_tools_and_routing_and_all_catch_the_fault(tmp_path, phoenix_url):
    sound = [wait() for wait in [evaluate(tmp_path / route, route, phoenix_url) for route in ROUTES]]
    assert [status for _, status in sound] == [0, 0, 0]
    assert work(sound[0][0]) == work(sound[1][0]) == work(sound[2][0])
    assert work(sound[0][0])[0] == [
        ("front_desk", None),
        ("leave_agent", None),
        ("find_person", {"alias": "ada.moss"}),
        ("list_leave", {"person_id": "E-101"}),
    ]
    for wait in [
        evaluate(tmp_path / f"{route}-fault", route, phoenix_url, "--fault", "--id", "leave") for route in ROUTES
    ]:
        (trial,), status = wait()
        failed = [verdict["check"] for verdict in trial["verdicts"] if verdict["outcome"] == "fail"]
        assert (status, failed) == (1, ["must_route_to", "must_call_in_order", "must_not_call"])


def test_its_manifest_loads():
    assert [case.id for case in load_suite(EXAMPLE / "agent.yaml").cases] == ["leave"]
