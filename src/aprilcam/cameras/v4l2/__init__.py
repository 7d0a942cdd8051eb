"""Attached cameras, through Video4Linux."""
