"""The analysis of every move of a finished game, and the forms in which it is given."""
