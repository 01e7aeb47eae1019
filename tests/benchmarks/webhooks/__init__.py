"""The webhooks that the benchmark compares. Each runs in a process of its own."""
