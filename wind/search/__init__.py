"""The rules of search, with no SQL: passages, terms, snippets, filters and quoting."""
