"""Typed records in SQLite, and file blobs: the only truth."""
