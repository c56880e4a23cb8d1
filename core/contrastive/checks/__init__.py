"""Everything that a backend says is checked here."""
