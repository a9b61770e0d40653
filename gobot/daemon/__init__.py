"""The long-running service: accounts, games, challenges, records and metrics."""
