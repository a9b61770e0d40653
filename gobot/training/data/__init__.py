"""Training data: expert games, self-play, labelling and the shards that hold them."""
