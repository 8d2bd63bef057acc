"""Reads users' files and text: formats, tables, sentences and keywords. Parsers run in a worker process."""
