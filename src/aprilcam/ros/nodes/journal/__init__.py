"""The process that keeps events, drives and clips."""
