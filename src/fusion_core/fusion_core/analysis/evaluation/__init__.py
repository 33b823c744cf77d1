"""`fusion evaluate`: many runs, their figures, and the verdict on them."""
