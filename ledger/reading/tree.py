"""The stored Merkle tree, proved piece by piece against one checkpoint.

Only the nodes from level 8 up are stored. An event is proved by hashing its block of 256, and that block's node by
its siblings up to the root. So one proof costs about a millisecond, whatever the size of the log.
"""

from ledger.errors import DamagedError
from ledger.events.codec import Row
from ledger.log.checkpoint import Checkpoint
from ledger.log.merkle import HASH_BYTES, Frontier, fold, leaf_hash, node_hash, root_of, subtrees
from ledger.reading.cache import keep
from ledger.store.source import Source
from ledger.store.tables import BLOCK, BLOCK_LEVEL

_KEPT_BLOCKS = 512


class ProvedTree:
    def __init__(self, source: Source, checkpoint: Checkpoint) -> None:
        """Raises DamagedError unless the tree's right edge folds to the checkpoint's root."""
        self._source, self.size = source, checkpoint.size
        self._lowest = 0 if source.excerpt else BLOCK_LEVEL
        self._blocks: dict[int, bytes] = {}
        self._edge = self.size >> self._lowest << self._lowest
        self._tail = [leaf_hash(row[4]) for row in self._complete(self._edge, self.size)]
        self._nodes = {place: source.node(*place) for place in subtrees(0, self._edge)}
        # Two neighbouring peaks are hashed end to end, so a byte could be moved from one to the other.
        if any(len(peak) != HASH_BYTES for peak in self._nodes.values()) or self.root(0, self.size) != checkpoint.root:
            raise DamagedError("signature", None, "the stored events and tree do not give the root that was signed")

    def root(self, start: int, stop: int) -> bytes:
        return fold([self._node(level, position) for level, position in subtrees(start, stop)])

    def root_at(self, size: int) -> bytes | None:
        if size > self.size or (self._source.excerpt and not all(self._source.node(*at) for at in subtrees(0, size))):
            return None
        return self.root(0, size)

    def frontier(self) -> Frontier:
        return Frontier(self.size, (self._node(level, position) for level, position in subtrees(0, self.size)))

    def vouch(self, row: Row) -> None:
        """Raises DamagedError unless these bytes are the event that was signed at this seq."""
        if self._source.excerpt:
            return  # Its tree was computed from these very rows, when the bundle was opened.
        seq = row[0]
        leaves = self._blocks.get(seq >> BLOCK_LEVEL) or self._leaves(seq >> BLOCK_LEVEL)
        if not leaves.startswith(leaf_hash(row[4]), seq % BLOCK * HASH_BYTES):
            raise DamagedError("chain", seq, "this is not the event that was signed")

    def block(self, number: int) -> list[Row]:
        """The proved rows of one block."""
        start = number * BLOCK
        stop = min(start + BLOCK, self.size)
        if self._source.excerpt:
            return self._source.rows(start, stop)
        rows = self._complete(start, stop)
        leaves = [leaf_hash(row[4]) for row in rows]
        if leaves != self._tail if start == self._edge else root_of(leaves) != self._node(BLOCK_LEVEL, number):
            raise DamagedError("chain", start, f"one of the events {start} to {stop - 1} is not what was signed")
        keep(self._blocks, number, b"".join(leaves), _KEPT_BLOCKS)
        return rows

    def _leaves(self, number: int) -> bytes:
        if number not in self._blocks:
            self.block(number)
        return self._blocks[number]

    def _complete(self, start: int, stop: int) -> list[Row]:
        rows = self._source.rows(start, stop)
        if len(rows) != stop - start:
            missing = min(set(range(start, stop)) - {row[0] for row in rows}, default=start)
            raise DamagedError("chain", missing, "the event is missing")
        return rows

    def _node(self, level: int, position: int) -> bytes:
        start, count = position << level, 1 << level
        if start >= self._edge:
            return root_of(self._tail[start - self._edge :][:count])
        if level < self._lowest:
            leaves, first = self._leaves(start >> BLOCK_LEVEL), start % BLOCK
            return root_of([leaves[at * HASH_BYTES :][:HASH_BYTES] for at in range(first, first + count)])
        if (level, position) not in self._nodes:
            left, right = self._source.nodes(level, position & ~1, position | 1)
            if len(left) != HASH_BYTES or node_hash(left, right) != self._node(level + 1, position >> 1):
                raise DamagedError("projections", start, f"a stored tree node of level {level} is missing or wrong")
            self._nodes[level, position & ~1], self._nodes[level, position | 1] = left, right
        return self._nodes[level, position]
