"""STOMP, from outside."""
