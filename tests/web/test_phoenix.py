from urllib.parse import parse_qs, urlsplit

from tests.phoenix.conftest import phoenix, sync
from tests.support.web import PROMPT

__all__ = ["phoenix", "sync"]


def test_a_run_leads_to_its_dataset_and_experiments_once_they_are_sent(phoenix, sync, serve):
    app = serve()
    path = app.post("/api/qa/improve", json={"system_prompt": PROMPT, "cases": 14}).headers["location"]
    page = app.get(path).text
    assert all(link in page for link in (f"{phoenix.url}/redirects/traces/", f"{path}/phoenix/experiments"))
    assert app.get(f"{path}/phoenix/dataset").status_code == 404
    sync()
    dataset, compared = (app.get(f"{path}/phoenix/{what}").headers["location"] for what in ("dataset", "experiments"))
    assert dataset.startswith(f"{phoenix.url}/datasets/")
    names = {each["id"]: each["name"].rpartition(" ")[2] for each in phoenix.dataset("experiments")}
    assert [names[each] for each in parse_qs(urlsplit(compared).query)["experimentId"]] == ["original", "rewrite"]
