"""Plumbing that every layer uses: messages, checks, limits, threads and whole-file writes."""
