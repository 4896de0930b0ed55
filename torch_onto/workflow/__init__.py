"""Kept only until cli/taxonomies.py imports from the new places."""
