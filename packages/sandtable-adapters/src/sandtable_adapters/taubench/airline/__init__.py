"""The files that every imported airline domain starts with. They are copied out, not imported."""
