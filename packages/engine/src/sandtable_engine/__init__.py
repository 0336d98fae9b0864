"""Play an agent against a sandtable domain and grade it."""
