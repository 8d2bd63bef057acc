"""The hardware benchmark that users run. It needs no network and no outside data."""
