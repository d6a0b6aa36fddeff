"""`--fix`: establish the cause of a failure by editing a copy of the solver until it passes.

Start at `finding.find_fix`. `edits/` proposes edits, `search` chooses which to try, and `bench`
runs them. `visits` and `terms` learn what the solver's variables hold. `wording` says what was
found. `places.Kind` explains the three kinds of edit.
"""
