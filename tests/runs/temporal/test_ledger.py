from qalab.runs.temporal.workflows import Draw, Ledger, LedgerWorkflow
from qalab.runtime.balance import Balance, Claim


def test_what_a_lost_worker_had_set_aside_counts_as_spent_in_time(monkeypatch):
    ledger = LedgerWorkflow(Ledger(Balance(dollars_left=1)), 100)

    def draw(now):
        monkeypatch.setattr("temporalio.workflow.time", lambda: now)
        return ledger.draw(Draw([], claim=Claim(0.1, 0.75), seconds=150))

    assert [draw(now)[0] for now in (0, 149)] == [True, False]
    is_granted, balance = draw(151)
    assert (is_granted, balance.dollars_left, [each.granted for each in balance.held.values()]) == (True, 0.25, [0.25])
