"""Second proofs and certificates for the answers about a rule set. They share no search."""
