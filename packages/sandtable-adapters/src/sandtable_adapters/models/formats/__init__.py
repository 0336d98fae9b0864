"""Each provider's request and answer formats. Nothing here opens a connection."""
