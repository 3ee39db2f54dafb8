"""Launchers for StoatMQ and RabbitMQ, and an AMQP client. Standard library only."""
