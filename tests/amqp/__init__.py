"""AMQP 0-9-1 compatibility. These also pass with `--broker rabbitmq`."""
