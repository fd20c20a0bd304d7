"""The presentation layer: messages, documents, charts, pictures and the tree viewer. It imports no Streamlit."""
