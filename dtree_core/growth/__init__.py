"""Tree training: one builder, which grows all nodes of a level at once."""
