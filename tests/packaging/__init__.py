"""What is installed, and the package, as far as they can be tested without root."""
