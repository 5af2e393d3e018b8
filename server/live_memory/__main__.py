from live_memory.cli import main

if __name__ == "__main__":  # the indexer's workers import this module again
    raise SystemExit(main())
