"""One adapter for each client. Nothing else knows a client's payloads, folders or variables."""
