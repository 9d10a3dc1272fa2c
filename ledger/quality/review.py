"""Recording that a person read a rubric, and found it still fit."""

from collections.abc import Sequence

from ledger.core.events.attachments import Reason
from ledger.core.events.quality import RubricReviewed
from ledger.errors import InputError, RefusedError
from ledger.reading.rubrics import RubricDescription, describe_rubrics, rubric_named
from ledger.writer.writer import Writer

_NOTE_CHARACTERS = 20_000


def review_rubrics(writer: Writer, names: Sequence[str], note: str) -> list[RubricDescription]:
    """Append a review of each named rubric, all in one commit."""
    if not names or len(note) > _NOTE_CHARACTERS:
        raise InputError(f"a review names a rubric, and its note has at most {_NOTE_CHARACTERS:,} characters")
    with writer.commit() as commit:
        rubrics = {rubric.seq: rubric for rubric in (rubric_named(commit.log, name) for name in names)}
        for seq, rubric in rubrics.items():
            if rubric.text is None:
                raise RefusedError(f"the text of rubric {rubric.name} is erased, so nobody can have reviewed it")
            commit.append(RubricReviewed(rubric=seq), Reason(reason=note))
    log = writer.read()
    return [described for seq in rubrics for described in describe_rubrics(log, seq)]
