"""Long trials of reliability. The tests run a short form of each."""
