"""Reads users' files, in a worker process under limits. Retrieval and the interpreter both build on it."""
