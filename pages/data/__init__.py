"""The Data page. `page.show` renders it."""
