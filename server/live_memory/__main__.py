from live_memory.cli import main

raise SystemExit(main())
