"""SQL tables and queries, and stored files."""
