"""The benchmark: StoatMQ, RabbitMQ and the machine's limits, measured in one run."""
