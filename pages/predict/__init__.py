"""The Predict page. `page.show` renders it."""
