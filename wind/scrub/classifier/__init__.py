"""Judges a value by the words around it, with weights learned from labelled cases."""
