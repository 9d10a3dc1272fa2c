"""The browser checker: a second verifier of bundles, in JavaScript, written from the docs.

`js/verify.js` is the place to start reading.
"""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from string import Template

from ledger.exports.schemas import schema_files

_SCRIPTS = [
    *("bytes", "report", "fraction", "zip", "merkle", "notes", "passkeys", "schema"),
    *("events", "seal", "attachments", "items", "sequence", "authority"),
    *("strict-json", "folding", "material", "rubric", "prompt", "reply", "quotes", "tally", "panel"),
    *("checks", "recompute", "tables", "verify", "explain", "page"),
]
"""They share one scope, and run in this order."""


def checker_html() -> str:
    """Return the checker as one page, whose policy allows its own script and style and nothing else."""
    scripts = [f"// js/{name}.js\n{_read(f'js/{name}.js')}" for name in _SCRIPTS]
    schema = schema_files()["event.schema.json"].decode().strip()
    script = "\n".join([f"const EVENT_SCHEMA = {schema};\n", *scripts])
    style = _read("page.css")
    policy = (
        f"default-src 'none'; script-src {_hash_source(script)}; style-src {_hash_source(style)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    return Template(_read("page.html")).substitute(policy=policy, style=style, script=script)


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _hash_source(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
