"""Explanations as blocks of text, formulas and tables, for the screen, for print and for Markdown."""
