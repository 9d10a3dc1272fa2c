"""A database's stored Merkle tree, proved piece by piece against one checkpoint.

Only the nodes from level 8 up are stored. An event is proved by hashing its block of 256, and that block's node by
its siblings up to the root. So one proof costs about a millisecond, whatever the size of the log.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import cast

from ledger.core.events.codec import ProvedRow, Row
from ledger.core.log.checkpoint import Checkpoint
from ledger.core.log.merkle import (
    BLOCK,
    BLOCK_LEVEL,
    HASH_BYTES,
    Frontier,
    Node,
    fold,
    leaf_hash,
    node_hash,
    root_of,
    subtrees,
)
from ledger.core.reader import remember
from ledger.core.store import Store
from ledger.errors import DamagedError

_BLOCKS_AT_ONCE = 9
"""The most blocks that one query reads. The newest 2,048 events, which a writer checks, can lie in nine."""
_CACHED_ROWS = _BLOCKS_AT_ONCE + 3
"""For how many blocks the rows are kept: those nine, and a few that they cite, such as the first."""
_CACHED_LEAVES = 512
"""For how many blocks the leaf hashes are kept, which is 4 MiB. They include each block whose rows are kept."""

Place = tuple[int, int]
"""A node's level and position."""


def _are_all(rows: Sequence[Row], start: int, stop: int) -> bool:
    return [row.seq for row in rows] == list(range(start, stop))


def _children(parents: Iterable[Place]) -> list[Place]:
    return [(level - 1, 2 * position + side) for level, position in parents for side in (0, 1)]


class StoredTree:
    def __init__(
        self,
        store: Store,
        read_nodes: Callable[[list[Place]], dict[Place, bytes]],
        checkpoint: Checkpoint,
        earlier: "StoredTree | None" = None,
        written: Sequence[Row] = (),
    ) -> None:
        """Raises DamagedError unless the tree's right edge folds to the checkpoint's root.

        If the peaks of an `earlier` tree do for that, then all that was proved under them holds here too.
        `written` are the rows that this process has committed since. If no others came, none need be read.
        """
        self._store, self._read_nodes, self.checkpoint, self.size = store, read_nodes, checkpoint, checkpoint.size
        self._edge = self.size - self.size % BLOCK
        """Where the tail begins: the events after the last full block, for which no node is stored."""
        self._nodes: dict[Place, bytes] = {}
        """Those that are proved."""
        self._fetched: dict[Place, bytes] = {}
        """Those that were read ahead, and are not."""
        self._leaves_by_block: dict[int, bytes] = {}
        """The leaf hashes of each proved block, end to end."""
        self._rows_by_block: dict[int, list[Row]] = {}

        rows: list[Row]
        if earlier and written and _are_all(written, earlier.size, self.size):
            rows = [*earlier._tail_rows, *written]
        else:
            rows = self._all_rows(self._edge, self.size)
        filled = len(rows) - self.size % BLOCK
        self._tail_rows: list[Row] = rows[filled:]
        self._tail = [leaf_hash(row.body) for row in self._tail_rows]
        if earlier is None or not self._go_on_from(earlier, rows[:filled]):
            self._prove_peaks()

    def _go_on_from(self, earlier: "StoredTree", block: list[Row]) -> bool:
        """Take over what an earlier tree has proved, if that gives the signed root. Tell whether it does.

        `block` is empty, or the rows of the one block that has been filled since.
        """
        if earlier._edge + len(block) != self._edge:
            return False
        number, leaves = earlier._edge // BLOCK, [leaf_hash(row.body) for row in block]
        self._nodes = earlier._nodes
        if block:
            frontier = Frontier(earlier._edge, (earlier._nodes[peak] for peak in subtrees(0, earlier._edge)))
            node = Node(BLOCK_LEVEL, number, root_of(leaves))
            completed = [node, *frontier.append(node.hash, node.level)]
            self._nodes = earlier._nodes | {(each.level, each.position): each.hash for each in completed}
        if self.root(0, self.size) != self.checkpoint.root:
            return False
        self._leaves_by_block, self._rows_by_block = earlier._leaves_by_block, earlier._rows_by_block
        if block:
            self._keep_block(number, block, leaves)
        return True

    def _prove_peaks(self) -> None:
        """Read the roots of the largest subtrees before the tail, and check that with it they give the signed root."""
        # Nearly every command goes on to read the first block and the last few, so their paths come with the peaks.
        peaks, blocks = list(subtrees(0, self._edge)), range(self._edge // BLOCK)
        likely = [(BLOCK_LEVEL, number) for number in (*blocks[:1], *blocks[-_BLOCKS_AT_ONCE:])]
        self._fetched = self._read_nodes(peaks + _children(self._ancestors(likely, peaks)))
        self._nodes = {peak: self._fetched[peak] for peak in peaks}
        # Two neighbouring peaks are hashed end to end, so a byte could be moved from one to the other.
        are_whole = all(len(peak) == HASH_BYTES for peak in self._nodes.values())
        if not are_whole or self.root(0, self.size) != self.checkpoint.root:
            raise DamagedError("signature", None, "the stored events and tree do not give the root that was signed")

    def root(self, start: int, stop: int) -> bytes:
        return fold([self._node(level, position) for level, position in subtrees(start, stop)])

    def root_at(self, size: int) -> bytes | None:
        return self.root(0, size) if size <= self.size else None

    def prove(self, row: Row) -> ProvedRow:
        if self._leaf(row.seq) != leaf_hash(row.body):
            raise DamagedError("chain", row.seq, "this is not the event that was signed")
        return ProvedRow(row)

    def rows(self, start: int, stop: int) -> Iterator[ProvedRow]:
        if start >= stop:
            return
        blocks = range(start // BLOCK, (stop - 1) // BLOCK + 1)
        if stop == start + 1 and blocks[0] in self._leaves_by_block and blocks[0] not in self._rows_by_block:
            yield from map(self.prove, self._all_rows(start, stop))  # Its hash is kept, so one row will do.
            return
        if len(blocks) <= _BLOCKS_AT_ONCE:
            self._read_blocks(blocks)
        for block in blocks:
            first = block * BLOCK
            yield from cast("list[ProvedRow]", self._block(block)[max(start - first, 0) : stop - first])

    def _block(self, number: int) -> list[Row]:
        if number * BLOCK == self._edge:
            return self._tail_rows
        self._read_blocks([number])
        return self._rows_by_block[number]

    def _read_blocks(self, numbers: Iterable[int]) -> None:
        """Prove and keep those of some neighbouring blocks that are not at hand, in two queries at most."""
        wanted = [number for number in numbers if number * BLOCK < self._edge and number not in self._rows_by_block]
        if not wanted:
            return
        first = wanted[0] * BLOCK
        fetched = self._all_rows(first, (wanted[-1] + 1) * BLOCK)
        self._prove_nodes([(BLOCK_LEVEL, number) for number in wanted])
        for number in wanted:
            start = number * BLOCK
            rows = fetched[start - first : start - first + BLOCK]
            leaves = [leaf_hash(row.body) for row in rows]
            if root_of(leaves) != self._nodes[BLOCK_LEVEL, number]:
                problem = f"one of the events {start} to {start + BLOCK - 1} is not what was signed"
                raise DamagedError("chain", start, problem)
            self._keep_block(number, rows, leaves)

    def _keep_block(self, number: int, rows: list[Row], leaves: list[bytes]) -> None:
        remember(self._leaves_by_block, number, b"".join(leaves), _CACHED_LEAVES)
        remember(self._rows_by_block, number, rows, _CACHED_ROWS)

    def _leaf(self, seq: int) -> bytes:
        if seq >= self._edge:
            return self._tail[seq - self._edge] if seq < self.size else b""
        block, at = divmod(seq, BLOCK)
        if block not in self._leaves_by_block:
            self._read_blocks([block])
        return self._leaves_by_block[block][at * HASH_BYTES : (at + 1) * HASH_BYTES]

    def _all_rows(self, start: int, stop: int) -> list[Row]:
        rows = self._store.rows(start, stop)
        if len(rows) != stop - start:
            missing = min(set(range(start, stop)) - {row.seq for row in rows}, default=start)
            raise DamagedError("chain", missing, "the event is missing")
        return rows

    def _node(self, level: int, position: int) -> bytes:
        start, count = position << level, 1 << level
        if start >= self._edge:
            return root_of(self._tail[start - self._edge :][:count])
        if level < BLOCK_LEVEL:
            return root_of([self._leaf(seq) for seq in range(start, start + count)])
        self._prove_nodes([(level, position)])
        return self._nodes[level, position]

    def _ancestors(self, places: Iterable[Place], known: Container[Place]) -> set[Place]:
        """Return the nodes above these, up to and with the first on each path that is known."""
        ancestors: set[Place] = set()
        for level, position in places:
            while (level, position) not in known and level < self.size.bit_length():
                level, position = level + 1, position >> 1
                ancestors.add((level, position))
        return ancestors

    def _prove_nodes(self, places: Iterable[Place]) -> None:
        """Fetch the paths from these nodes up to nodes that are proved, in one query, and prove them from the top."""
        parents = self._ancestors(places, self._nodes)
        needed = _children(parents)
        stored = self._fetched if all(place in self._fetched for place in needed) else self._read_nodes(needed)
        for level, position in sorted(parents, reverse=True):
            left, right = (level - 1, 2 * position), (level - 1, 2 * position + 1)
            parent = node_hash(stored[left], stored[right])
            if len(stored[left]) != HASH_BYTES or parent != self._nodes[level, position]:
                problem = f"a stored tree node of level {level - 1} is missing or wrong"
                raise DamagedError("projections", position << level, problem)
            self._nodes[left], self._nodes[right] = stored[left], stored[right]
