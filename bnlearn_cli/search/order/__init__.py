"""Phase 5: order-based search over cached parent sets (Teyssier and Koller 2005).

Given a variable order, each variable's best parents can be selected independently among its
predecessors. The search therefore moves through orders by reinserting one variable at a time, as
BOSS does (Andrews et al. 2023). Parent sets are scored lazily, when an order needs them.
"""
