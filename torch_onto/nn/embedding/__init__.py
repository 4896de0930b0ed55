"""The term network and its training."""
