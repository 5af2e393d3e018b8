"""One question: the prompt, the companion's tools and the checked reply."""
