"""What many games say about an account: its results, its performance rank, and how to hold that rank."""
