"""The word lists that the detector reads. The logic is in the package above.

Each module loads the TOML file of its own name, which has the words and says what they are for. How
a list is written depends on what it is loaded as: see `word_set` and `Glossary` in `phrases`.
"""
