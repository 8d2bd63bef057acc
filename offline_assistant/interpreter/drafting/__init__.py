"""Cells that the engine writes itself, where a small model's own would often be wrong."""
