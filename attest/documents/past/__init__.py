"""How each document stood on each day, worked out once for every report. `loading.load_pasts` is the way in.

For the present, `storage` keeps the result in `Document.due_on` and `base_status`, which pages and reminders query.
tests/reports/test_random_pasts.py holds the two together.
"""
