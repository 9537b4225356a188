"""Dynamic networks: regression equations and forecasts."""
