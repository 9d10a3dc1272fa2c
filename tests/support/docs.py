"""The manual's pages and code blocks, so that tests can run them as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


def text(page):
    """Here and below, `page` is relative to the project's root."""
    return (ROOT / page).read_text(encoding="utf-8")


def all_blocks(page):
    """Each code block as its language and its text, however it is fenced or indented."""
    tokens = MarkdownIt().parse(text(page))
    return [(token.info.strip(), token.content) for token in tokens if token.type in ("fence", "code_block")]


def blocks(page, language="sh"):
    return [content for its_language, content in all_blocks(page) if its_language == language]


def first_column(page, heading):
    """The names in code that begin the rows of a section's tables."""
    section = text(page).split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)


def start_shell(script, **variables):
    """Starts a script with `ledger` on the path. It stops at the first command that fails."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen(["sh", "-ec", script], env=os.environ | {"PATH": path, **variables}, text=True, **pipes)


def shell(script, *, expect=0, **variables):
    with start_shell(script, **variables) as process:
        out, err = process.communicate()
    assert process.returncode == expect, out + err
    return out
