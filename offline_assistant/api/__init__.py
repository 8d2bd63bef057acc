"""The HTTP API: translations between the protocol and the engine."""
