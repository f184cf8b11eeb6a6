"""The built-in rules, a module for each place where secrets are met."""
