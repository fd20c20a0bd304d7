"""The frame, widgets and session state that all pages share."""
