"""Larkfield Cycle Hire's own code, which knows nothing of sandtable."""
