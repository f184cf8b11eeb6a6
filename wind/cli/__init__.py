"""Arguments and output. The rules live in the layers below."""
