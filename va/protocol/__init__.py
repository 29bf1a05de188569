"""What the daemon and its clients agree on. docs/reference/api.md describes it.

Each reply of a route under `/va/api` is a TypedDict, so that a short command can read it without
loading pydantic. `scripts/page_types.py` generates the page's types from them.
"""
