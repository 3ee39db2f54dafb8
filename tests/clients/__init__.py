"""Real client libraries, unchanged."""
