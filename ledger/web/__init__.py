"""The viewer: server-rendered pages, and the same data as JSON. Only `signing.py` writes, and only under `--review`.

A request passes the `Guard`, and gets a `Visit`: the ledger, opened and proved at its newest checkpoint. A view makes a
typed result from that, which goes out through a template or as JSON. A view reads a bounded number of events; what
cannot be bounded is a `Task`, and runs in the background when the user asks.
"""
