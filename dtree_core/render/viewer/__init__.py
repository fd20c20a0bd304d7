"""The tree viewer: the data that Python works out for it, and in web/ the JavaScript that plays that data."""
