"""A ledger whose tables are of release 1.0.0's revision."""

from pathlib import Path

import pytest

from ledger import Ledger
from tests.support.databases import contents, sql
from tests.support.docs import blocks
from tests.support.samples import example, score
from tests.support.shell import cli

WRITE = ["override", "run", "item-0", "--score", 5, "--reason", "r"]
NEW_INDEXES = (
    "events_by_later_type",
    "runs_by_name",
    "runs_by_panel",
    "runs_by_items",
    "rubrics_by_id",
    "policies_by_checksum",
)


def revision(location):
    return sql(location, "SELECT version_num FROM ledger_schema")[0][0]


def make_old(location):
    score(Ledger(location), [80], name="run")
    sql(location, "UPDATE ledger_schema SET version_num = 'format_1'")
    sql(location, "DROP TABLE cosignatures")
    for index in NEW_INDEXES:
        sql(location, f"DROP INDEX {index}")


@pytest.mark.parametrize("command", [WRITE, ["init"], ["rebuild"]], ids=lambda command: command[0])
def test_the_first_write_upgrades_the_tables(location, command):
    make_old(location)
    cli(*command)
    assert revision(location) == "format_2"
    cli("verify")


def test_a_read_a_dry_run_and_a_refused_command_upgrade_nothing(location):
    make_old(location)
    for command in (["verify"], ["scores"], ["replay"], ["export", "--dry-run"]):
        cli(*command)
    cli("score", *example("support-answers"), "--dry-run")
    cli("score", *example("support-answers"), "--name", "run", expect=2)
    cli("override", "run", "no-such-item", "--score", 5, "--reason", "r", expect=2)
    cli("export", "out.zip", "--run", "run", "--fields", "typo", expect=2)
    assert score(Ledger(), [80]).already_finished
    assert revision(location) == "format_1"


def test_a_read_only_file_is_read_as_it_is():
    make_old("ledger.db")
    Path("ledger.db").chmod(0o400)
    before = Path("ledger.db").read_bytes()
    cli("verify")
    assert cli("scores", "--json").json["final"] == 80
    assert Path("ledger.db").read_bytes() == before


def test_a_write_that_fails_takes_its_upgrade_with_it():
    make_old("ledger.db")
    sql("ledger.db", "CREATE TRIGGER fail BEFORE INSERT ON checkpoints BEGIN SELECT RAISE(ABORT, 'no'); END")
    assert cli(*WRITE, expect=None).code != 0
    assert revision("ledger.db") == "format_1"


def test_a_postgresql_role_that_may_not_upgrade_is_told_what_the_owner_must_run(postgres, database, url):
    make_old(url)
    role, before = postgres.new_role("secret"), contents(url)
    (grants,) = blocks("docs/operations.md", "sql")
    grants = "\n".join(line for line in grants.splitlines() if "cosignatures" not in line)  # As they were for 1.0.0.
    sql(url, grants.replace("auditors, ", "").replace("writers", role))
    writer = ("--ledger", postgres.url(database, f"{role}:secret"))
    cli("verify", *writer)
    assert "must run `ledger init`" in " ".join(cli(*WRITE, *writer, expect=2).err.split())
    assert (contents(url), revision(url)) == (before, "format_1")
    cli("init")
    cli(*WRITE, *writer)
