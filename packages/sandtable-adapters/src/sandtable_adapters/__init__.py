"""Connect sandtable to models, HTTP agents, MCP clients and recorded conversations."""
