"""Works out which lines the agent saw. Commands are only parsed, never run."""
