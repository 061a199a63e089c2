"""In the sandbox: Pynguin, with its search's clock on processor time, so that a busy machine costs it nothing."""

import os
import sys

from pynguin.cli import main
from pynguin.ga.stoppingcondition import MaxSearchTimeStoppingCondition as Condition


def processor_seconds():
    return sum(os.times()[:4])


def start(condition, *_, **__):
    condition.began = processor_seconds()


if __name__ == "__main__":
    Condition.began, Condition.reset, Condition.before_search_start = 0, start, start
    Condition.current_value = lambda self: int(processor_seconds() - self.began)
    Condition.is_fulfilled = lambda self: processor_seconds() - self.began > self._max_seconds
    os._exit(main(sys.argv))  # Threads of the tests that it tried may never end.
