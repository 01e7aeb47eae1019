"""The pipeline and what it runs on. It knows no concrete kind."""
