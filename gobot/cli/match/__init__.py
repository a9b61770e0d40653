"""`gobot match`, and the progress of any command that plays matches."""
