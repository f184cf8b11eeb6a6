"""Joins two captures of one trace, so that no line of either is lost and none is doubled."""
