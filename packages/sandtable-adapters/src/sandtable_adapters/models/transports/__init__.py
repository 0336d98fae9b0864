"""The ways to carry a request to a provider. Each imports its SDK, so it is itself imported on first use."""
