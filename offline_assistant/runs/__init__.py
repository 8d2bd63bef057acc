"""Run states, the run loop, prompt building and events."""
