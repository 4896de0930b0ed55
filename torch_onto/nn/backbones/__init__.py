"""Networks that turn an input into the vector that a head scores."""
