"""Untrusted text as HTML. Nothing else makes markup outside the templates."""
