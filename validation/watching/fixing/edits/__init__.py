"""The edits that are worth a try. Each module proposes some for a `Place`, and judges none."""
