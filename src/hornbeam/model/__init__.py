"""Variables, networks and findings."""
