"""Charts, as Plotly figures or as HTML."""
