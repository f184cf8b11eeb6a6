"""The rows that attribution and usage ask about: responses, commits and lines."""
