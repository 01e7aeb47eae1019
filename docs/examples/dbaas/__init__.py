"""A database service on FastAPI and Pydantic, with rules for its tenants."""
