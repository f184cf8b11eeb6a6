"""One module for each part of the site. A page takes a `Visit` and gives a response."""
