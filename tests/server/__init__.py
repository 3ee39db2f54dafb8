"""The broker as a process: start, stop, settings, logs and memory."""
