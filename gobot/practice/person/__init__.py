"""A person who plays the bot from the page."""
