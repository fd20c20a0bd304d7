"""The guided course: lessons as data, which the viewer plays. `lessons.py` lists them."""
