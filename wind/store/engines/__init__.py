"""Where a store keeps its rows and files: SQLite or PostgreSQL, a folder or S3."""
