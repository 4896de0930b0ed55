"""One model from the labels' names, their graph, and any number of examples, down to none."""
