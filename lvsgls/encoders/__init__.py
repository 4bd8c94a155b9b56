"""Ways to turn a descriptor array into one vector."""
