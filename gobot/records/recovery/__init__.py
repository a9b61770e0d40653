"""Finding damage in the database, and saving what can be saved of it."""
