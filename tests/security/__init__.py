"""Logins, permissions, limits and logs."""
