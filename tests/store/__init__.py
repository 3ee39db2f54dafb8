"""What the log keeps, what it reclaims, and what it does when the disk fails."""
