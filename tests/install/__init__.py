"""Installing in clean systems. By their names, only `./dev clean-install` runs these files."""
