# The study `ridge` of own_code.py in SimDesign: Rscript ridge.R REPLICATES
suppressPackageStartupMessages(library(SimDesign))

generate <- function(condition, fixed_objects) {
  rows <- matrix(rnorm(3 * (condition$n + 100)), ncol = 3)
  rows[, 3] <- rows[, 3] + rows[, 1]
  for (time in 2:condition$n) rows[time, ] <- rows[time, ] + condition$phi * rows[time - 1, ]
  rows
}

analyse <- function(condition, dat, fixed_objects) {
  training <- dat[1:condition$n, ]
  test <- dat[-(1:condition$n), ]
  vapply(c(none = 0, some = 1, much = 10), function(penalty) {
    means <- colMeans(training)
    x <- training[, 1:2] - rep(means[1:2], each = condition$n)
    slopes <- solve(crossprod(x) + diag(penalty, 2), crossprod(x, training[, 3] - means[3]))
    mean((means[3] + (test[, 1:2] - rep(means[1:2], each = 100)) %*% slopes - test[, 3])^2)
  }, numeric(1))
}

summarise <- function(condition, results, fixed_objects) colMeans(results)

design <- createDesign(phi = c(0, 0.3, 0.6, 0.8, 0.9), n = c(20, 50, 100))
replicates <- as.integer(commandArgs(trailingOnly = TRUE))
invisible(runSimulation(design, replicates, generate, analyse, summarise, verbose = FALSE, save = FALSE))
