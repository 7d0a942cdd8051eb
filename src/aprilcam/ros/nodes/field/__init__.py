"""The process that owns the stored state and publishes poses."""
