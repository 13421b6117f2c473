"""Runs a job's pieces on several threads. `team` is the way in, and docs/threads.md the map."""

from . import host as host  # first, as it must see the process before OpenMP is loaded
