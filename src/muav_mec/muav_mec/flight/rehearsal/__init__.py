"""A whole flight on one computer: simulated vehicles, their pilots, and the faults to play."""
