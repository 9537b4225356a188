"""Structure search. It accesses the data only through independence tests and scores."""
