# Time bnlearn's TAN on a CSV file, for speed.py. The posteriors are compared there.
suppressMessages(library(bnlearn))
table <- read.csv(commandArgs(trailingOnly = TRUE)[1], colClasses = "factor")
fastest <- function(work) min(replicate(3, system.time(work())[["elapsed"]]))

learn <- function() bn.fit(tree.bayes(table, "y", root = "a0"), table)
fit <- fastest(learn)
model <- learn()
predicting <- fastest(function() predict(model, table, prob = TRUE))
proba <- attr(predict(model, table[1:200, ], prob = TRUE), "prob")["yes", ]

cat(sprintf(
  '{"fit": %f, "predict": %f, "proba": [%s]}\n',
  fit, predicting, paste(sprintf("%.17g", proba), collapse = ", ")
))
