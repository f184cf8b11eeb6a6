"""The life of stored data: forgetting, retention, backups and restoring."""
