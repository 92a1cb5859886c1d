"""Each algorithm in one short file of plain Python, with a worked example.

These files are for reading, and the service never runs them. Each names its fast twin in `kernel/`, which the tests
compare with it. They favour the obvious way over the quick one, and leave out what only some files need, such as
added tokens, normalizers and offsets.
"""
