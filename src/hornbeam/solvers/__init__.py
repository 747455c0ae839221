"""The methods that answer queries, and the driver that runs them."""
