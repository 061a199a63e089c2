import pytest

from qalab.runtime.redaction import Redactor
from qalab.targets.blame import failure


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ({"type": "rate_limit_error", "message": "Slow down"}, "rate_limited"),
        ({"code": 429, "message": "insufficient_quota"}, "quota_spent"),
        ({"type": "overloaded_error"}, "provider_error"),
        ({"code": 503, "message": "upstream unavailable"}, "provider_error"),
        ({"code": 500, "message": "KeyError: 'order'"}, "crash"),
        ({"code": "no_such_order"}, "crash"),
    ],
)
def test_a_providers_error_object_that_is_passed_on_is_not_the_agents_crash(error, cause):
    assert failure("the stream ended", {"error": error}, Redactor()).cause == cause
