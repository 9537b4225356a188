# Rscript peer.R ALGORITHM DATA: R's bnlearn under its defaults, printing an arc on each line.
words <- commandArgs(TRUE)
samples <- read.csv(words[2], check.names = FALSE, colClasses = "factor", na.strings = NULL)
varied <- Filter(function(column) nlevels(column) > 1, samples)
found <- bnlearn::arcs(getExportedValue("bnlearn", words[1])(varied))
cat(sprintf("%s\t%s\n", found[, "from"], found[, "to"]), sep = "")
