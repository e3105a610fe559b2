# The mixed-model equations in sparse matrices, with which the packages' answers are checked,
# and mended where they are known to be wrong.

# Every cluster's effects as columns, and their relative Cholesky factor as a function of theta.
# The factor with the most levels comes first, which keeps a Cholesky decomposition sparse.
cluster_effects <- function(design, terms = seq_along(design$random)) {
  counts <- vapply(design$random, function(term) nlevels(term$factor), 0)
  terms <- terms[order(counts[terms], decreasing = TRUE)]
  blocks <- lapply(design$random[terms], function(term) {
    Matrix::t(Matrix::KhatriRao(Matrix::fac2sparse(term$factor), t(term$columns)))
  })
  none <- Matrix::Matrix(0, length(design$rows), 0, sparse = TRUE)
  # A template holds each entry's place in theta.
  places <- relative_factors(design, seq_along(theta_units(design)))
  copies <- lapply(terms, function(j) kronecker(Matrix::Diagonal(counts[j]), places[[j]]))
  template <- Matrix::drop0(as(Matrix::bdiag(copies), "generalMatrix"))
  factor <- function(theta) {
    template@x <- as.numeric(theta)[template@x]
    template
  }
  list(columns = do.call(cbind, c(list(none), blocks)), factor = factor)
}

# X'V^-1 X for design$columns, where V = 1 / weights + the clusters' relative covariance.
column_information <- function(design, theta, weights) {
  columns <- sqrt(weights) * design$columns
  if (!length(design$random)) return(crossprod(columns))
  clusters <- cluster_effects(design)
  effects <- sqrt(weights) * (clusters$columns %*% clusters$factor(theta))
  root <- Matrix::chol(Matrix::crossprod(effects) + Matrix::Diagonal(ncol(effects)))
  shared <- Matrix::solve(Matrix::t(root), Matrix::crossprod(effects, columns))
  crossprod(columns) - crossprod(as.matrix(shared))
}

# Minimises over a space in which a step of 1 is the matching column of `steps`.
# `radii` are the lengths of the first step and of the last.
minimise <- function(objective, start, steps, radii = c(0.1, 1e-6)) {
  # bobyqa needs two dimensions, so there is always a spare one.
  moved <- function(x) start + c(steps %*% x[-1])
  size <- length(start) + 1
  budget <- 1000 + 10 * size^2
  found <- minqa::bobyqa(
    numeric(size), function(x) objective(moved(x)) + x[1]^2,
    control = list(rhobeg = radii[1], rhoend = radii[2], npt = 2 * size + 1, maxfun = budget)
  )
  moved(found$par)
}
