"""`--fix`: establish the cause of a failure by editing a copy of the solver until it passes.

`finding.find_fix` is the way in. `edits/` proposes, `search` tries, and `bench` judges.
"""
