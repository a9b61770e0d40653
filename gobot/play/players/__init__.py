"""The players behind the strength levels."""
