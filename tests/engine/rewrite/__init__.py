"""Support for test_rewrite.py."""
