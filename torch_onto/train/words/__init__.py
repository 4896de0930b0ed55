"""A linear model of words, and of any other wide and sparse features."""
