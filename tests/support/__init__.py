"""Real parts and a scripted model, shared by the tests and the benchmarks."""
