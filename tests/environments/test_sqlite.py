import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from qalab import ConfigError
from tests.environments.test_python_environment import calls_of

SEED = """
CREATE TABLE orders (id TEXT PRIMARY KEY, status TEXT, coupon TEXT);
CREATE TABLE refunds (id INTEGER PRIMARY KEY AUTOINCREMENT, "order" TEXT, amount REAL, at DEFAULT CURRENT_TIMESTAMP);
CREATE TABLE stock (shop TEXT, item INTEGER, count INTEGER, PRIMARY KEY (shop, item));
CREATE TABLE log (text);
INSERT INTO orders VALUES ('A1', 'paid', 'SPRING');
"""
TOOLS = """
class Shop:
    def __init__(self, db):
        self.db = db

    def orders(self):
        return self.db.execute("SELECT id, status FROM orders")

    def refund(self, order: str, amount: float):
        self.db.execute("UPDATE orders SET status = 'refunded', coupon = NULL WHERE id = ?", [order])
        if amount > 100:
            raise ValueError("too much")
        return self.db.execute('INSERT INTO refunds ("order", amount) VALUES (?, ?)', [order, amount]).lastrowid
"""
DATABASE = {"sqlite": "shop.sql", "python": "tools.py:Shop", "ignore": "at"}


@pytest.fixture(autouse=True)
def _files(write):
    write("shop.sql", SEED)
    write("tools.py", TOOLS)


def refunding(amount):
    state = {
        "orders": {"A1": {"status": "refunded", "coupon": None}},
        "refunds": {"1": {"order": "A1", "amount": amount}},
    }
    return {"calls": [["refund", {"order": "A1", "amount": amount}]], "checks": {"end_state": state}}


def test_trials_never_see_one_anothers_rows_and_leave_no_file(run, shop_suite, monkeypatch, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    result = run(shop_suite(*map(refunding, range(100)), environment=DATABASE, repeat=2, concurrency=16))
    assert [(trial.outcome, trial.reply) for trial in result.trials()] == [("pass", "1")] * 200
    assert list(temporary.glob("qalab-*/trial.db")) == []


def test_a_call_that_raises_is_rolled_back_and_a_write_is_known(play):
    calls = [["refund", {"order": "A1", "amount": 500}], ["orders", {}]]
    trial = play(calls, {"end_state": {}}, suite={"environment": DATABASE})
    assert trial.outcome == "pass"
    assert [(call.ok, call.changes) for call in calls_of(trial)] == [(False, True), (True, None)]
    assert calls_of(trial)[1].result == '[{"id": "A1", "status": "paid"}]'


def test_a_cases_state_inserts_updates_and_deletes_rows(play):
    state = {
        "orders": {"A1": None, "B7": {"status": "new"}},
        "stock": {"north,4": {"count": 2}},
        "log": [{"text": "x"}],
    }
    trial = play([["orders", {}]], {"end_state": {}}, state=state, suite={"environment": DATABASE})
    assert (trial.outcome, trial.reply) == ("pass", '[{"id": "B7", "status": "new"}]')
    (verdict,) = play([], {"end_state": {}}, state={"ordres": {}}, suite={"environment": DATABASE}).verdicts
    assert "no table named ordres" in verdict.reason


def test_an_agent_can_open_its_own_copy_of_a_database_file(play, write):
    with closing(sqlite3.connect("shop.db")) as seed:
        seed.executescript(SEED)
    before = Path("shop.db").read_bytes()
    write(
        "agent.py",
        """
        import sqlite3

        def reply(text, database):
            with sqlite3.connect(database) as db:
                db.execute("INSERT INTO log VALUES ('hello')")
            return "Done."
        """,
    )
    trial = play(
        [],
        {"end_state": {"log": [{"text": "hello"}]}},
        {"must_not_call": "x"},
        suite={"environment": {"sqlite": "shop.db"}},
    )
    assert [verdict.outcome for verdict in trial.verdicts] == ["pass", "inconclusive"]
    assert Path("shop.db").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "content"), [("bad.sql", "CREATE TABEL x"), ("bad.db", "text, not a database"), ("no.sql", "--")]
)
def test_a_bad_seed_is_named(play, write, name, content):
    write(name, content)
    with pytest.raises(ConfigError, match=f"{name}: (cannot seed|the database has no tables)"):
        play([], {"end_state": {}}, suite={"environment": DATABASE | {"sqlite": name}})
