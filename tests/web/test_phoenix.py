from urllib.parse import parse_qs, urlsplit

import qalab
from tests.phoenix.conftest import phoenix, sync

__all__ = ["phoenix", "sync"]


def test_a_run_leads_to_its_dataset_and_experiments_once_they_are_sent(phoenix, sync, app, chat_server, write):
    agent = chat_server(lambda request: "yes" if "\n" in request["messages"][0]["content"] else "no")
    cases = [{"input": f"Is {number} fine?", "checks": [{"equals": "yes"}]} for number in range(2)]
    suite = write("suite.yaml", {"target": {"model": agent.model, "system_prompt": "Answer."}, "cases": cases})
    path = f"/runs/{qalab.improve(suite, judge='none', author='none', progress=False).run.id}"
    page = app.get(path).text
    assert all(link in page for link in (f"{phoenix.url}/redirects/traces/", f"{path}/phoenix/experiments"))
    assert app.get(f"{path}/phoenix/dataset").status_code == 404
    sync()
    dataset, compared = (app.get(f"{path}/phoenix/{what}").headers["location"] for what in ("dataset", "experiments"))
    assert dataset.startswith(f"{phoenix.url}/datasets/")
    names = {each["id"]: each["name"].rpartition(" ")[2] for each in phoenix.dataset("experiments")}
    assert [names[each] for each in parse_qs(urlsplit(compared).query)["experimentId"]] == ["original", "rewrite"]
