"""Trees and forests as models: their arrays, their node views, and prediction."""
