"""A new run never rests on a rubric that the log says is erased."""

from tests.support.databases import sql
from tests.support.samples import item, recorded, reply, rubric


def test_an_erased_inline_rubric_that_was_put_back_is_registered_anew(ledger):
    def score(number):
        items = [item(number, rubric=rubric(id="inline"))]
        ledger.score(items, judge=recorded(items, [reply()]), name=f"run-{number}")

    score(0)
    ((seq,),) = sql("ledger.db", "SELECT seq FROM events WHERE type = 'rubric.registered'")
    sql("ledger.db", "CREATE TABLE saved AS SELECT * FROM attachments WHERE seq = :seq", seq=seq)
    ledger.erase(run="run-0", reason="Asked.", yes=True)
    sql("ledger.db", "INSERT INTO attachments SELECT * FROM saved")
    score(1)
    sql("ledger.db", "DELETE FROM attachments WHERE seq = :seq", seq=seq)
    assert ledger.verify().ok
    assert [record.final for record in ledger.scores("run-1")] == [90]
