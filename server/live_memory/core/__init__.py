"""What every part needs: line ranges, settings, databases, threads and child processes."""
