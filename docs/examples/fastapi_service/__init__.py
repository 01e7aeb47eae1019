"""A FastAPI service that keeps its own tables in PostgreSQL, and admits each write inside its own transaction."""
