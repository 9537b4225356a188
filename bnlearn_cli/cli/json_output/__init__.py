"""The schemas of `--json`, and the functions that build them from results.

The structs are the public format, and share no class with the results. Keys are written in the
order of the fields. A field with a default is omitted when it has that value; any other field is
always written, as null if it is None.
"""
