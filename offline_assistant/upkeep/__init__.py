"""Looking after an installation: its health, and backups of its data."""
