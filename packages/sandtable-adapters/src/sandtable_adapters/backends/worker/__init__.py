"""What runs in a back end's processes. Only here is the user's code imported, and nothing of the engine is."""
