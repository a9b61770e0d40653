"""Which challenges to accept: their terms, the blocked players and the quotas."""
