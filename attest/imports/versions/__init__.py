"""What a source's earlier versions tell of its pages: which text a review saw, and what has changed since."""
