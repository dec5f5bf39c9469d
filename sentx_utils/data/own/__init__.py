"""A user's labelled text: `files` to `columns` to `labels` to a `corpus`, with a `ledger`."""
