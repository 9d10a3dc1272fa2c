"""A forger who holds the ledger's real keys.

    forger = Forger(location)
    forger.find("score.finalized")[0].data["final"] = "99"
    forger.write()

It edits `events`, a plain list, in any way. Writing numbers the events anew, along with each seq that they cite, and
then chains, signs and projects all of it. So only the forgery itself is left for a check to find.
"""

import json
import secrets
import sqlite3
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, field, replace
from fractions import Fraction
from hashlib import sha256
from itertools import count

import orjson
import zstandard

from ledger.core.dossier import Run, StoredRubric
from ledger.core.events.attachments import Attachment
from ledger.core.events.codec import EVENT_TYPES, Row, decode, oldest_version
from ledger.core.index import INDEXED_TYPES
from ledger.core.log.checkpoint import Checkpoint
from ledger.core.log.merkle import Frontier, leaf_hash
from ledger.core.results import outcome_events
from ledger.core.statistics import Statistics
from ledger.core.trail import Reviewed, Trail
from ledger.store.home import Home
from tests.support.databases import TABLES, drop_guards, is_postgres

CITED_SEQS = {
    "run.opened": ["policy", "rescores", "repeats", "same_items", "panel", "approval"],
    "benchmark.approved": ["rubrics", "policies", "conditions.baseline"],
    "item.submitted": ["rubric", "cites.item", "cites.origin", "cites.judged", "findings", "members"],
    "judge.responded": ["request"],
    "reply.validated": ["reply"],
    "score.finalized": ["reply"],
    "hold.placed": ["run"],
    "override.dropped": ["item", "override"],
    "hold.released": ["hold"],
    "item.held": ["hold"],
    "item.erased": ["erasure"],
    "attachment.erased": ["erasure", "event"],
    "rubric.reviewed": ["rubric"],
    "export.created": ["run", "size"],
}
_OUTCOME = ("gate.decided", "score.finalized", "score.withheld")
_APPEALS = ("score.contested", "score.overridden", "contest.refused")
_UNNUMBERED = count(10**9)


def connect(location):
    if is_postgres(location):
        import psycopg

        return closing(psycopg.connect(location))
    (connection := sqlite3.connect(location)).execute("PRAGMA synchronous = OFF")
    return closing(connection)


def read_tables(location):
    with connect(location) as connection:
        tables = {name: connection.execute(f"SELECT * FROM {name} ORDER BY 1, 2").fetchall() for name in TABLES}
    flags = {"attachments": 2, "checkpoints": 2, "scores": 6, "appeals": 5}  # SQLite gives them as integers.
    for name, at in flags.items():
        tables[name] = [(*r[:at], None if r[at] is None else bool(r[at]), *r[at + 1 :]) for r in tables[name]]
    return tables


def write_tables(location, tables):
    """Replaces every row. The guards must be dropped first."""
    with connect(location) as connection:
        for name, rows in tables.items():
            connection.execute(f"DELETE FROM {name}")
            if is_postgres(location):
                with connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
                    for row in rows:
                        copy.write_row(row)
            elif rows:
                connection.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(rows[0]))})", rows)
        connection.commit()


def canonical(value):
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


@dataclass(eq=False)
class Draft:
    """An event, and its attachment. Until the list is numbered anew, `seq` is only the name by which it is cited."""

    type: str
    data: dict
    run: int | None = None
    item: int | None = None
    content: bytes | None = None
    at: str = "2040-01-01T00:00:00.000Z"
    actor: str = "forger"
    v: int = 1
    blind: str = "0" * 32
    seq: int = field(default_factory=_UNNUMBERED.__next__)
    salt: bytes = field(default_factory=lambda: secrets.token_bytes(32))
    attachment: str | None = None
    """The commitment, which matters only while there is no content to commit to."""

    @classmethod
    def of(cls, data, run=None, item=None):
        """As a writer would store it: in the oldest version that holds it."""
        version = oldest_version(data)
        fields = data.model_dump(mode="json", include=set(EVENT_TYPES[data.type, version].model_fields))
        return cls(data.type, fields, run, item, v=version)

    @property
    def text(self):
        return json.loads(self.content.partition(b"\x1e")[0])

    def rewrite(self, **changes):
        self.content = canonical(self.text | changes) + b"".join(self.content.partition(b"\x1e")[1:])

    @property
    def other_fields(self):
        return self.content.split(b"\x1e")[1:]

    def erase(self):
        self.attachment, self.content = self.commitment, None

    def copy(self, **changes):
        return replace(self, **{"seq": next(_UNNUMBERED), "data": deepcopy(self.data), **changes})

    @property
    def commitment(self):
        if self.content is None:
            return self.attachment
        committed = self.content.partition(b"\x1e")[0] if self.data.get("other_fields") else self.content
        return Attachment(self.salt, committed).commitment

    def row(self, prev="0" * 64):
        envelope = {name: getattr(self, name) for name in ("seq", "at", "actor", "type", "v", "run", "item", "data")}
        body = canonical(envelope | {"prev": prev, "blind": self.blind, "attachment": self.commitment})
        return Row(self.seq, self.type, self.run, self.item, body)


class Forger:
    def __init__(self, location, home=None, tables=None):
        """`home` has the keys; the default is `LEDGER_HOME`. `tables` saves reading the ledger."""
        self.location = location
        self.keys = {str(key.verifier): key for key in Home(home).signing_keys()}
        tables = tables or read_tables(location)
        attached = {
            seq: {"salt": salt, "content": zstandard.decompress(content) if compressed else content}
            for seq, salt, compressed, content in tables["attachments"]
        }
        self.events = []
        for seq, *_, body in tables["events"]:
            fields = orjson.loads(body)
            del fields["prev"]
            self.events.append(Draft(**fields, **attached.get(seq, {})))

    def __getitem__(self, seq):
        return next(event for event in self.events if event.seq == seq)

    def find(self, *types, of=None):
        """`of` is the event that opened a run or an item."""
        found = (event for event in self.events if not types or event.type in types)
        return [event for event in found if of is None or of.seq in (event.run, event.item)]

    def run(self, name):
        return next(event for event in self.find("run.opened") if event.data["name"] == name)

    def item(self, run, item_id):
        for event in self.find("item.submitted", of=self.run(run)):
            origin = self[event.data["cites"]["origin"]] if event.data["cites"] else event
            if origin.content and origin.text["id"] == item_id:
                return event
        raise LookupError(item_id)

    def insert(self, *events, before=None, after=None):
        """At the end, unless a place is given. An event that is in the list already is moved."""
        self.remove(*events)
        at = self.events.index(before or after) + bool(after) if before or after else len(self.events)
        self.events[at:at] = events
        return events[0]

    def remove(self, *events):
        gone = set(events)
        self.events = [event for event in self.events if event not in gone]

    def renumber(self):
        seqs = {event.seq: seq for seq, event in enumerate(self.events)}
        for event in self.events:
            event.seq, event.run, event.item = (seqs.get(seq, seq) for seq in (event.seq, event.run, event.item))
            for path in CITED_SEQS.get(event.type, ()):
                *outer, name = path.split(".")
                if isinstance(holder := event.data.get(outer[0]) if outer else event.data, dict) and name in holder:
                    cited = holder[name]
                    holder[name] = (
                        [seqs.get(seq, seq) for seq in cited] if type(cited) is list else seqs.get(cited, cited)
                    )
            if event.type == "run.closed" and event.content and any(old != new for old, new in seqs.items()):
                rows = {name: event.text[name] for name in ("rubrics", "verdicts", "checks")}
                moved = {name: [[seqs.get(row[0], row[0]), *row[1:]] for row in rows[name]] for name in rows}
                event.rewrite(**{name: sorted(moved[name], key=canonical) for name in moved})

    def retally(self, item):
        """Gives an item the outcome that follows from its findings, so that nothing contradicts a lie in those."""
        self.renumber()
        trail = self._trail(item.seq)
        checks = trail.checks and trail.checks.data
        run, rubric = self._run(item.run), self._rubric(trail)
        given = outcome_events(run, rubric, trail.submitted.data, checks, self._reviewed(trail))
        old = self.find(*_OUTCOME, of=item)
        self.insert(*(Draft.of(data, item.run, item.seq) for data in given), before=old[0])
        self.remove(*old)

    def retotal(self):
        self.renumber()
        for closed in self.find("run.closed"):
            statistics = Statistics()
            for item in self.find("item.submitted", of=self[closed.run]):
                trail = self._trail(item.seq)
                statistics.add(trail, self._reviewed(trail))
            closed.data["totals"], closed.content = statistics.totals.model_dump(mode="json"), statistics.encode()

    def _run(self, seq):
        opened = decode(self[seq].row())
        run = Run(opened, opened.data.policy and decode(self[opened.data.policy].row()).data, ())
        return run if run.is_member else run._replace(members=tuple(map(self._run, opened.data.panel)))

    def _rubric(self, trail):
        seq = trail.submitted.data.rubric
        return StoredRubric(seq, decode(self[seq].row()).data, None)

    def _reviewed(self, trail):
        members = [self._trail(seq).reviewed for seq in trail.submitted.data.members]
        if members:
            if None in members or trail.withheld_as_erased:
                return None
            reviews = [member.review for member in members]
            return Reviewed(None, None, self._run(trail.run).engine.combine(self._rubric(trail).terms, reviews))
        judged = self._trail(trail.judged)
        if trail.submitted.data.findings is None:
            return judged.reviewed
        found = self._trail(trail.read_by).reviewed
        return found and found._replace(answered_by=self[found.reply].data["model"])

    def _trail(self, item):
        return Trail.of([decode(event.row()) for event in self.events if event.item == item])

    def write(self, *, totals=False, true_index=True, signers=lambda size, keys: keys):
        """Returns the new checkpoint. `signers` may change which of the due keys sign the checkpoint of a size."""
        self.retotal() if totals else self.renumber()
        tables, frontier, prev = {name: [] for name in TABLES}, Frontier(), "0" * 64
        digests = {}
        origin, key = self.events[0].data.get("origin", "none"), next(iter(self.keys.values()))
        for event in self.events:
            if event.type == "index.committed" and true_index:
                event.data = {"types": [{"of": name, **digests[name]} for name in sorted(digests)]}
            tables["events"].append(row := event.row(prev))
            prev = (leaf := leaf_hash(row[-1])).hex()
            if event.type in INDEXED_TYPES:
                so_far = digests.get(event.type, {"count": 0, "digest": "0" * 64})
                digest = sha256(bytes.fromhex(so_far["digest"]) + leaf).hexdigest()
                digests[event.type] = {"count": so_far["count"] + 1, "digest": digest}
            tables["tree"] += [node for node in frontier.append(leaf) if node.level >= 8]
            if event.content is not None:
                tables["attachments"].append((event.seq, event.salt, False, event.content))
            for name, projected in _projected(event):
                tables[name].append(projected)

            due, rotates = [key], (event.type, event.v) == ("key.rotated", 1)
            if rotates or event.type == "ledger.created":
                key = self.keys.get(str(event.data.get("key")), key)
            if (event.type, event.v) == ("ledger.forked", 1):
                origin = event.data.get("origin")
            if rotates or event is self.events[-1]:
                keys = signers(frontier.size, [*due, key] if rotates else [key])
                checkpoint = Checkpoint.signed(origin, frontier.size, frontier.root, *keys)
                tables["checkpoints"].append((checkpoint.size, str(checkpoint), rotates))
        drop_guards(self.location)
        write_tables(self.location, tables)
        return checkpoint


def _projected(event):
    """As docs/format.md describes the tables. An event that is too odd to have a row gets none."""
    data, key = event.data, (event.seq, event.run, event.item)
    try:
        final = float(Fraction(data["final"])) if "final" in data else None
        if event.run is None or event.item is None:
            return
        if event.type == "item.submitted":
            text, origin = event.text if event.content else {}, data["cites"]["origin"] if data["cites"] else event.seq
            yield (
                "items",
                (*key[:2], origin + 0, data["rubric"] + 0, data["model"], text.get("id"), text.get("subject")),
            )
        elif event.type == "score.finalized":
            yield "scores", (*key, "scored", data["applied_cap"], final, data["passed"])
        elif event.type == "score.withheld":
            status = "generation_failed" if data["reason"] == "generation_failed" else "unscored"
            yield "scores", (*key, status, None, None, None)
        elif event.type in _APPEALS:
            yield "appeals", (*key, event.type, final, data.get("passed"))
    except (LookupError, TypeError, ValueError, OverflowError):
        return
