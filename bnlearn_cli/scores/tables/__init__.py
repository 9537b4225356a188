"""Full-CPT local models: contingency table counting, and Dirichlet and hierarchical priors."""
