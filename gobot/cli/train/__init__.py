"""`gobot train`: a command for each training stage."""
