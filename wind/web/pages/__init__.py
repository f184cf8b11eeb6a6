"""One module for each part of the site. A page takes a `MemberRequest` and gives a response."""
