"""Matches between players: the referee, results, ratings and the job pool."""
