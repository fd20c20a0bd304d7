"""Trees as pictures, laid out and drawn by Graphviz."""
