"""What a model file holds: plain structs, which every layer above may read."""
