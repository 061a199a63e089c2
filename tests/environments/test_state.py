import copy

from hypothesis import given
from hypothesis import strategies as st

from qalab.core.codec import decode_json, encode
from qalab.core.state import Change, changed, changes_between, merged
from qalab.core.state_comparison import StateComparison

VALUES = st.recursive(
    st.none() | st.integers(2, 5) | st.sampled_from("ab"),
    lambda inner: st.lists(inner, max_size=12) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=25,
)


def differences(start, expected, found, **options):
    return [each.written for each in StateComparison(**options).mismatches(start, expected, found)]


@given(VALUES, VALUES)
def test_stored_changes_lead_from_one_state_to_the_other_and_leave_the_first_alone(before, after):
    kept = copy.deepcopy(before)
    stored = decode_json(tuple[Change, ...], encode(changes_between(before, after)))
    assert changed(before, stored) == after
    assert before == kept


@given(VALUES, VALUES, VALUES)
def test_states_mismatch_exactly_when_they_differ(start, expected, found):
    assert bool(differences(start, expected, found)) == (expected != found)


def test_a_long_list_that_shifts_gives_few_changes():
    before = [{"id": number} for number in range(5000)]
    after = [*before[1:3000], *before[3001:], {"id": "new"}, {"id": "newer"}]
    assert len(changes_between(before, after)) == 4


def test_a_merge_patch_follows_the_rfc():
    assert merged({"a": {"b": "c"}}, {"a": {"b": "d", "c": None}}) == {"a": {"b": "d"}}
    assert merged({"a": [{"b": "c"}]}, {"a": [1]}) == {"a": [1]}
    assert merged({"e": None}, {"a": 1}) == {"e": None, "a": 1}
    assert merged([1, 2], {"a": "b", "c": None}) == {"a": "b"}
    assert merged({}, {"a": {"bb": {"ccc": None}}}) == {"a": {"bb": {}}}


def test_a_field_is_left_out_by_name_or_by_path():
    expected, found = {"a": {"x": {"at": 1}}, "b": {"at": 1}}, {"a": {"x": {"at": 2}}, "b": {"at": 2}}
    assert differences({}, expected, found, ignore=["at"]) == []
    assert differences({}, expected, found, ignore=["a.*.at"]) == ["b.at: expected 1, found 2"]


def test_new_entries_can_be_matched_by_content_but_old_ones_keep_their_keys():
    start = {"refunds": {"r0": 1}}
    expected = {"refunds": {"r0": 1, "r1": 5, "r2": 7}}
    assert differences(start, expected, {"refunds": {"r0": 1, "x": 7.0, "y": 5}}, unordered=["refunds"]) == []
    assert differences(start, expected, {"refunds": {"r0": 5, "x": 7, "y": 1}}, unordered=["refunds"]) == [
        "refunds.r0: expected 1, found 5",
        "refunds.y: expected 5, found 1",
    ]


def test_rounding_is_no_difference_and_a_cent_is():
    assert differences({}, {"sum": 0.3}, {"sum": 0.1 + 0.2}) == []
    assert differences({}, {"sum": 1e9}, {"sum": 1e9 + 0.01})
