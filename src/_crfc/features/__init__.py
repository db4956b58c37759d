"""`Cells` or feature dicts to each token's attribute ids."""
