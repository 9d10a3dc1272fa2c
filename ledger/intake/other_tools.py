"""Telling which other tool wrote a file, and handing it to that tool's reader."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ledger.errors import InputError
from ledger.files.jsonfile import JsonFile
from ledger.files.jsonl import item_objects
from ledger.intake.row import ReadOptions

_Rows = Iterator[tuple[int, dict[str, Any]]]


def tool_objects(path: Path, options: ReadOptions) -> _Rows | None:
    """Return the fields of each item with its row's number, or None if the file is a plain table."""
    suffix = path.suffix.lower()
    if suffix == ".eval":
        from ledger.intake.inspect_log import read_eval_log

        return read_eval_log(path)
    if suffix == ".json":
        return _json_objects(path, JsonFile.read(path, options.encoding), options)
    # A pipe cannot be read twice.
    if suffix in (".jsonl", ".ndjson") and os.path.isfile(path):  # noqa: PTH113  Path.is_file can raise.
        return _tool_lines(path, partial(item_objects, path, options.encoding), options)
    return None


def _json_objects(path: Path, file: JsonFile, options: ReadOptions) -> _Rows:
    """Return the results of another tool, which its top keys give away, or else the file's own objects."""
    top = None if file.is_array else file.first_value()
    if isinstance(top, dict):
        if top.keys() >= {"version", "status", "eval"}:
            from ledger.intake.inspect_log import read_json_log

            return read_json_log(path, top)
        if top.keys() >= {"evalId", "results"}:
            from ledger.intake.promptfoo import read_json_results

            return read_json_results(path, top)
        if "messages" not in top and all(isinstance(child, dict | list) for child in top.values()):
            problem = 'holds columns or a wrapper. Save an array with an object for each row (orient="records")'
            raise InputError.at(path, problem)
    return _tool_lines(path, file.objects, options) or file.objects()


def _tool_lines(path: Path, objects: Callable[[], _Rows], options: ReadOptions) -> _Rows | None:
    """Return the items of a tool that writes an object for each result, or None if the first object is no such."""
    if options.map.get("response", "").startswith("response."):
        return None  # The user has chosen a path into the tool's own object.
    _, first = next(objects(), (0, {}))
    if first.keys() >= {"testIdx", "promptIdx", "provider"}:
        from ledger.intake.promptfoo import read_results

        return read_results(path, objects)
    if "custom_id" in first:
        from ledger.intake.openai_batch import is_batch_line, read_batch

        if is_batch_line(first):
            return read_batch(path, objects)
    return None
