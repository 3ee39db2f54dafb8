"""The benchmark: StoatMQ, its peers and the machine's limits, measured in one run."""
