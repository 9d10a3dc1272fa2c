"""What commands cost as a ledger's history grows, in queries and in rows that the server reads. Replies are made up."""

import time
from typing import NamedTuple

import pytest

from ledger import Ledger
from ledger.errors import InputError, RefusedError
from tests.support.databases import sql, stop_autovacuum
from tests.support.many_runs import add_runs
from tests.support.postgres import Proxy
from tests.support.samples import item, panel, reply, rubric, score

FEW, MANY = 260, 560
"""Runs. Both ledgers are past the 2,048 newest events that a writer checks."""
_ROWS_READ = """
    SELECT sum(idx_tup_read) FILTER (WHERE indexrelname = 'events_pkey'),
        sum(idx_tup_read) FILTER (WHERE indexrelname <> 'events_pkey')
            + (SELECT sum(seq_tup_read) FROM pg_stat_user_tables)
    FROM pg_stat_user_indexes"""
_OTHER_CLIENTS = """
    SELECT 1 FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()"""


class Cost(NamedTuple):
    queries: int
    events: int
    """Those read by seq, as blocks are."""
    other_rows: int


class History:
    def __init__(self, proxy, home, runs):
        self.proxy, self.ledger, self.runs = proxy, Ledger(proxy.url, home=home), runs
        score(self.ledger, [80] * 10, name="baseline")
        stop_autovacuum(proxy.url)
        score(self.ledger, [81] * 10, name="old")
        add_runs(self.ledger, range(100, 100 + runs))

    def cost(self, call):
        before = self._rows_read()
        self.proxy.queries.clear()
        call(self.ledger)
        queries = len(self.proxy.queries)
        rows = (int(now - then) for now, then in zip(self._rows_read(), before, strict=True))
        return Cost(queries, *rows)

    def _rows_read(self):
        while sql(self.proxy.url, _OTHER_CLIENTS):  # A server process reports its counts as it ends.
            time.sleep(0.01)
        return sql(self.proxy.url, _ROWS_READ)[0]


@pytest.fixture(scope="module")
def histories(postgres, tmp_path_factory):
    folder = tmp_path_factory.mktemp("history")
    with (
        pytest.MonkeyPatch.context() as patch,
        Proxy(postgres, postgres.new_database()) as short,
        Proxy(postgres, postgres.new_database()) as long,
    ):
        patch.chdir(folder)
        yield History(short, folder / "home", FEW), History(long, folder / "home", MANY)


def explain_a_typo(ledger):
    with pytest.raises(InputError, match="no item 'itme-7'"):
        ledger.explain("old", "itme-7")


FLAT = {
    "score": lambda ledger: score(ledger, [80], [item("new")]),
    "score with a name": lambda ledger: score(ledger, [80], [item("named")], name="named"),
    "score an old input": lambda ledger: score(ledger, [81] * 10),
    "the default run": Ledger.summary,
    "gate": lambda ledger: ledger.gate("old", baseline="baseline", max_drop=1),
    "scores": lambda ledger: list(ledger.scores("old")),
    "explain a typo": explain_a_typo,
}


@pytest.mark.parametrize("command", FLAT)
def test_on_postgresql_the_cost_does_not_grow_with_the_runs(histories, command):
    short, long = (history.cost(FLAT[command]) for history in histories)
    assert long.queries <= short.queries + 5
    assert long.events < short.events + 4 * 256  # Which blocks are read differs. The further runs have 2,700 events.
    assert long.other_rows < short.other_rows + (MANY - FEW) / 2


def test_on_postgresql_one_item_takes_under_40_queries_even_where_it_fills_a_block(histories):
    proxy, ledger, counts = histories[1].proxy, histories[1].ledger, []
    block = ledger.checkpoint().size // 256
    while ledger.checkpoint().size // 256 == block:
        proxy.queries.clear()
        ledger.score([item(f"one-{len(counts)}")], rubric(), lambda request: reply(80))
        counts.append(len(proxy.queries))
    assert max(counts) < 40


def test_on_postgresql_a_process_reads_each_earlier_override_once(postgres):
    with Proxy(postgres, postgres.new_database()) as proxy:
        ledger = Ledger(proxy.url)
        add_runs(ledger, range(400))
        for number in range(0, 400, 40):  # Each is in another block.
            ledger.override(f"trace-{number}", f"item-{number}", score=5, reason="wrong")
        score(ledger, [80], [item("first")])
        proxy.queries.clear()
        assert score(ledger, [80], [item("second")]).overrides_left_behind == []
        assert len(proxy.queries) < 40
        assert score(ledger, [80], [item(40)]).overrides_left_behind == ["item-40"]


def test_on_postgresql_scoring_does_not_prove_each_earlier_erasure(postgres):
    with Proxy(postgres, postgres.new_database()) as proxy:
        ledger = Ledger(proxy.url)
        add_runs(ledger, range(2))
        ledger.erase(run="trace-1", reason="It has expired.", yes=True)
        proxy.queries.clear()
        score(ledger, [80], [item("new")])
    assert any(b"item.erased" in query for query in proxy.queries)  # That list shows that the new item is not erased.
    assert not any(b"attachment.erased" in query for query in proxy.queries)


def test_on_postgresql_listing_runs_is_linear_in_runs_and_overrides(postgres, tmp_path):
    with Proxy(postgres, postgres.new_database()) as proxy:
        ledger, queries = Ledger(proxy.url), []
        for numbers in (range(8), range(8, 24)):
            add_runs(ledger, numbers)
            for number in numbers[::2]:
                ledger.override(f"trace-{number}", f"item-{number}", score=5, reason="wrong")
            proxy.queries.clear()
            assert sum(run.overridden for run in ledger.runs()) == numbers.stop / 2
            ledger.health()
            ledger.export(tmp_path / f"{numbers.stop}.zip")
            queries.append(len(proxy.queries))
    assert queries[1] < 3 * queries[0]


def test_names_that_begin_alike_or_need_escapes_find_their_own_runs(ledger, location):
    names = ["x" * 150 + "a", "x" * 150 + "b", 'ü "lineage":"\\', "ü", "x"]
    for number, name in enumerate(names):
        score(ledger, [60 + number], [item(number)], name=name, benchmark="x@1")
    assert [ledger.summary(name).mean for name in names] == [60, 61, 62, 63, 64]
    for name in names:
        with pytest.raises(RefusedError, match="exists and has other items"):
            score(ledger, [80], [item("other")], name=name)


def test_ids_that_look_like_sql_or_are_not_ascii_stay_data(ledger, location):
    odd = "ü'); DELETE FROM head; -- %s :id $1 名"
    rules = [{"id": odd, "description": "It invents a fact.", "cap": 49}]
    using = rubric(id=odd, version=odd, error_rules=rules)
    for number in (0, 1):
        score(ledger, [reply(rules=[odd])], [item(number)], using=using)
    assert sql(location, "SELECT applied_cap FROM scores") == [(odd,), (odd,)]
    assert sql(location, "SELECT count(*) FROM events WHERE type = 'rubric.registered'") == [(1,)]
    with pytest.raises(RefusedError, match="is in the ledger with other content"):
        score(ledger, [80], using=rubric(id=odd, version=odd))
    assert ledger.verify().ok


def test_a_default_name_counts_no_members_and_passes_over_a_taken_name(ledger, location):
    ledger.score([item(0)], rubric(), panel([[80], [81], [82]]), name="run-3")
    assert [score(ledger, [80], [item(number)]).run for number in (1, 2)] == ["run-2", "run-4"]


def test_an_erasure_takes_the_digests_out_of_the_index_too(ledger):
    score(ledger, [80], name="run")
    ((digest,),) = sql("ledger.db", "SELECT substr(content, 86, 64) FROM attachments WHERE length(content) = 151")
    assert ledger.connector.address.path.read_bytes().count(digest) == 2
    ledger.erase(item="item-0", reason="asked", yes=True)
    assert digest not in ledger.connector.address.path.read_bytes()
