"""Flink jobs with known faults, a cluster on loopback to run them, and their recordings."""
