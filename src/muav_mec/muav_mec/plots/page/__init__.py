"""One HTML file that replays a run, and needs nothing else."""
