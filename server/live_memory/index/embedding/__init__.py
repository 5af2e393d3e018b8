"""The local embedding model, and the vectors that it makes."""
