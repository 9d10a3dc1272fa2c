"""The columns that `ledger scores` prints."""

from tests.support.samples import item
from tests.support.shell import cli

HAS_A_ONE = {"id": "one", "criteria": [{"id": "one", "description": "1.", "check": {"kind": "contains", "text": "1"}}]}


def rows():
    return [line.split() for line in cli("scores").out.splitlines()]


def test_models_get_a_column_only_if_an_item_has_one(ledger):
    ledger.score([item(1)], HAS_A_ONE)
    assert rows() == [["item", "score", "verdict", "notes"], ["item-1", "100", "passed"]]
    ledger.score([item(1), item(10, model="big")], HAS_A_ONE)
    assert rows()[::2] == [["item", "model", "score", "verdict", "notes"], ["item-10", "big", "100", "passed"]]


def test_a_model_that_first_comes_late_in_a_long_list_is_still_shown(ledger):
    ledger.score([*map(item, range(500)), item(501, model="big")], HAS_A_ONE)
    assert rows()[-1] == ["item-501", "100", "passed", "model", "big"]
