"""The official SDK's clients, connected to an engine with no socket."""
