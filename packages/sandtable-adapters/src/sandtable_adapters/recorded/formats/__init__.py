"""The formats that people export, a module each. `table.py` and `message_formats.py` list them."""
