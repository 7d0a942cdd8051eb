"""The estimator's compiled part. Importing it loads numba, so only `loading` does."""
