"""Values, features and table files, with no model in sight."""
