"""A team's server: a store, served over HTTP."""
