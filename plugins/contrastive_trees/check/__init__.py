"""What checks the searches, and shares no code with them: the verifier, and an integer program."""
