"""The end of a game: judging the status of groups, passing and resigning."""
