"""What the command line says of a judge, or an option, that has nothing to do."""

import pytest

from tests.support.samples import item, recorded, reply, rubric, score, write_json, write_lines
from tests.support.shell import cli

HINT = "No item got a reply from the file"


def score_file(items, replied_to, expect):
    judge = recorded(replied_to, [reply(80)] * len(replied_to))
    files = write_lines("items.jsonl", items), "--rubric", write_json("rubric.json", rubric())
    return cli("score", *files, "--judge", judge, expect=expect).out


@pytest.mark.parametrize(
    ("replied_to", "hinted"), [([], True), ([item(7)], True), ([item(0)], False)], ids=["empty", "other ids", "some"]
)
def test_a_file_that_answers_no_item_is_pointed_out(location, replied_to, hinted):
    assert (HINT in score_file([item(0), item(1)], replied_to, expect=3)) == hinted


def test_items_that_need_no_reply_are_scored_with_an_empty_file(location):
    assert HINT not in score_file([item(0, response="")], [], expect=0)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--rubric new.json --workers 2", "takes no --workers or --scheduler"),
        ("--judge recorded:replies.jsonl --scheduler unused", "takes no --workers or --scheduler"),
        ("--rubric new.json --max-cost 0", "--max-cost needs --judge"),
        ("--retries 1", "--retries needs --judge"),
    ],
)
def test_replay_refuses_an_option_that_it_would_ignore(ledger, options, said):
    score(ledger, [80])
    write_json("new.json", rubric(version="2"))
    before = ledger.checkpoint()
    assert said in cli("replay", *options.split(), expect=2).err
    assert ledger.checkpoint() == before
