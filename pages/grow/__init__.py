"""The Grow page. `page.show` renders it."""
