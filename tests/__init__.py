"""Black-box tests: they reach the broker only as its users do."""
