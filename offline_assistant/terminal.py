"""Progress and notices, always on stderr, so that stdout holds only results."""

from rich.console import Console

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
