import json

import pytest

from qalab.runtime.http_faults import status_fault

OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (
            {"error": {"message": "Not with this model.", "code": "unsupported_value", "param": "temperature"}},
            "Not with this model (unsupported_value, temperature)",
        ),
        (OVERLOADED, "Overloaded (overloaded_error)"),
        ([{"error": {"code": 503, "message": "Try later.", "status": "UNAVAILABLE"}}], "Try later."),
        ({"error": 'model "x" not found'}, 'model "x" not found'),
        ({"detail": "Not Found"}, "Not Found"),
        ({"error": "invalid_client", "error_description": "Unknown client."}, "Unknown client (invalid_client)"),
        (
            {"error": {"message": "Provider returned error", "metadata": {"raw": json.dumps(OVERLOADED)}}},
            "Provider returned error: Overloaded (overloaded_error)",
        ),
    ],
)
def test_a_json_error_is_told_by_its_sentence(body, said):
    assert status_fault(503, json.dumps(body), {}).detail == f"HTTP 503: {said}"


@pytest.mark.parametrize("body", ["down for repairs", '{"detail": [{"loc": ["seed"], "type": "extra"}]}', "[]", "7"])
def test_a_body_with_no_sentence_to_find_is_quoted(body):
    assert status_fault(422, body, {}).detail == f"HTTP 422: {body}"
