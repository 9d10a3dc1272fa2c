"""The proved tree by itself. In a command, a later check would often cover for it."""

from types import SimpleNamespace

import pytest

from ledger.core.events.codec import Row
from ledger.core.log.merkle import BLOCK, BLOCK_LEVEL, Frontier, leaf_hash, root_of
from ledger.errors import DamagedError
from ledger.store.tree import StoredTree
from tests.support.forger import Draft, read_tables


@pytest.fixture
def tree(short, ledger):
    """Opens the tree of 1,792 events, whose peaks are of levels 10, 9 and 8."""
    forger = short.forger()
    forger.insert(*(Draft("something.new", {}) for _ in range(1792 - short.size)))
    checkpoint = forger.write()
    with ledger.connector.database() as source:
        yield lambda: source.tree(checkpoint)


def move_a_byte(target, left, right):
    """From the end of one node to the start of the next, which leaves the hash over both as it was."""
    stored = {(level, position): hash_ for level, position, hash_ in read_tables(target.location)["tree"]}
    first, second = stored[left], stored[right]
    for place, hash_ in ((left, first[:-1]), (right, first[-1:] + second)):
        target.sql("UPDATE tree SET hash = ? WHERE level = ? AND position = ?", hash_, *place)


def test_it_vouches_for_no_other_bytes_than_it_hashed(short, tree):
    row = Row(*short.story.tables["events"][3])
    tree().prove(row)
    with pytest.raises(DamagedError, match="not the event that was signed"):
        tree().prove(row._replace(body=short.body(4)))


def test_a_wrong_peak(short, tree):
    short.sql("UPDATE tree SET hash = ? WHERE level = 10", bytes(32))
    with pytest.raises(DamagedError, match="do not give the root"):
        tree()


def test_a_byte_moved_between_peaks(short, tree):
    """A writer that built on them would sign a root that contradicts its last."""
    move_a_byte(short, (9, 2), (8, 6))
    with pytest.raises(DamagedError, match="do not give the root"):
        tree()


def test_a_byte_moved_between_siblings(short, tree):
    move_a_byte(short, (8, 0), (8, 1))
    with pytest.raises(DamagedError, match="missing or wrong"):
        tree().root(0, 256)


def test_a_block_that_is_read_twice_is_still_proved_once_the_caches_are_full():
    """The hashes of 512 blocks are kept, and the rows of the last few. Block 1 is in both, and is the oldest."""
    rows = [Row(seq, "something.new", None, None, b"%d" % seq) for seq in range(514 * BLOCK)]
    frontier, nodes = Frontier(), {}
    for row in rows:
        for node in frontier.append(leaf_hash(row.body), lowest=BLOCK_LEVEL):
            nodes[node.level, node.position] = node.hash
    store = SimpleNamespace(rows=lambda start, stop: rows[start:stop])
    tree = StoredTree(store, lambda places: nodes, SimpleNamespace(size=frontier.size, root=frontier.root))
    for block in (*range(512), 1, 512, 513):
        assert list(tree.rows(block * BLOCK, (block + 1) * BLOCK)) == rows[block * BLOCK : (block + 1) * BLOCK]
    assert tree.prove(rows[BLOCK]) == rows[BLOCK]


class MadeUpLog:
    """Rows and nodes in memory, which a test may change after a checkpoint is taken."""

    def __init__(self, size):
        self.stored = [Row(seq, "something.new", None, None, b"%d" % seq) for seq in range(size)]
        self.nodes, self.roots, self.reads = {}, {}, 0
        frontier = Frontier()
        for row in self.stored:
            for node in frontier.append(leaf_hash(row.body), lowest=BLOCK_LEVEL):
                self.nodes[node.level, node.position] = node.hash
            self.roots[frontier.size] = frontier.root

    def rows(self, start, stop):
        self.reads += 1
        return self.stored[start:stop]

    def tree(self, size, earlier=None):
        """With `earlier`, the rows since then are given as the writer's own."""
        written = self.stored[earlier.size : size] if earlier else ()
        checkpoint = SimpleNamespace(size=size, root=self.roots[size])
        return StoredTree(self, lambda places: self.nodes, checkpoint, earlier, written)

    def change(self, seq):
        self.stored[seq] = self.stored[seq]._replace(body=b"changed")


FILLING = pytest.mark.parametrize(("before", "after"), [(250, 256), (256, 512), (700, 770), (1000, 1030)])


@FILLING
def test_a_commit_that_fills_a_block_is_not_read_back_and_both_trees_stay_right(before, after):
    log = MadeUpLog(after)
    earlier = log.tree(before)
    later = log.tree(after, earlier)
    assert (list(later.rows(before, after)), log.reads) == (log.stored[before:], 1)
    for tree in (later, earlier):
        assert list(tree.rows(0, tree.size)) == log.stored[: tree.size]
        assert tree.root_at(before) == log.roots[before]
    with pytest.raises(DamagedError, match="not the event that was signed"):
        earlier.prove(log.stored[before])


@FILLING
@pytest.mark.parametrize("changed", ["first", "last"])
def test_a_writers_own_rows_count_only_if_they_give_the_signed_root(before, after, changed):
    log = MadeUpLog(after)
    earlier = log.tree(before)
    log.change(before if changed == "first" else after - 1)
    with pytest.raises(DamagedError):
        list(log.tree(after, earlier).rows(0, after))


def test_what_was_proved_under_another_root_is_not_taken_over():
    log, other = MadeUpLog(520), MadeUpLog(520)
    other.change(3)
    other.nodes[BLOCK_LEVEL, 0] = root_of([leaf_hash(row.body) for row in other.stored[:BLOCK]])
    other.roots[500] = root_of([leaf_hash(row.body) for row in other.stored[:500]])
    earlier = other.tree(500)
    earlier.prove(other.stored[3])
    with pytest.raises(DamagedError, match="not the event that was signed"):
        log.tree(520, earlier).prove(other.stored[3])
