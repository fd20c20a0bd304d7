"""The Streamlit pages. Each reads its widgets, calls `dtree_core` and renders the result."""

import os

# Arrow's own allocator reserves a gigabyte, which counts against a memory limit. Set this before pandas imports it.
os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
