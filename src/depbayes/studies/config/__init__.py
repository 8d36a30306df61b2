"""The models that check a config before any job starts."""
