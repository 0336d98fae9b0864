"""A run on disk: its locked folder and its journals."""
