# The quadrature estimator's objective by brute force, for models that no R package can fit.
# The effects of the factor with the most levels are summed over a fine, fixed grid, cluster by
# cluster. The remaining random coefficients u are then integrated by Laplace's approximation:
#   max over u of [ sum of log cluster integrals - |u|^2 / 2 ]  -  log det(negative Hessian) / 2

# The trapezoid rule for a standard normal in one or two dimensions.
normal_grid <- function(dimensions, spacing) {
  points <- as.matrix(expand.grid(rep(list(seq(-8, 8, spacing)), dimensions)))
  points <- points[rowSums(points^2) <= 64, , drop = FALSE]
  log_weights <- rowSums(dnorm(points, log = TRUE)) + dimensions * log(spacing)
  list(points = points, log_weights = log_weights)
}

# The integrated log-likelihood at `predictor`, and its derivatives along `columns`.
# `shifts` is what each grid point adds to each row's predictor.
integrate_clusters <- function(design, family, clusters, grid, predictor, shifts, columns) {
  eta <- predictor + shifts
  joint <- sweep(rowsum(log_densities(design, family, eta), clusters), 2, grid$log_weights, `+`)
  peaks <- apply(joint, 1, max)
  posterior <- exp(joint - peaks)
  totals <- rowSums(posterior)
  posterior <- (posterior / totals)[clusters, , drop = FALSE]
  result <- list(
    value = sum(peaks + log(totals)), predictor = rowSums(posterior * eta),
    gradient = numeric(), information = matrix(0, 0, 0)
  )
  if (!ncol(columns)) return(result)

  score <- function(eta) {
    mean <- family$linkinv(eta)
    design$weights * (design$y - mean) * family$mu.eta(eta) / family$variance(mean)
  }
  above <- score(eta + 1e-5)
  below <- score(eta - 1e-5)
  scores <- (above + below) / 2
  mean_scores <- rowSums(posterior * scores)
  # Louis's identity: the expected curvature less the variance of the score.
  information <- crossprod(columns, rowSums(posterior * (below - above)) / 2e-5 * columns)
  spread <- sqrt(posterior) * (scores - mean_scores)
  for (rows in split(seq_along(clusters), clusters)) {
    loadings <- crossprod(columns[rows, , drop = FALSE], spread[rows, , drop = FALSE])
    information <- information - tcrossprod(loadings)
  }
  modifyList(result, list(gradient = c(crossprod(columns, mean_scores)), information = information))
}

# A function of theta and the fixed coefficients: the objective, or the whole solution there.
integrated_model <- function(design, family, spacing) {
  counts <- vapply(design$random, function(term) nlevels(term$factor), 0)
  clusters <- as.integer(design$random[[which.max(counts)]]$factor)
  is_own <- function(term) identical(as.integer(term$factor), clusters)
  own <- which(vapply(design$random, is_own, NA))
  effects <- do.call(cbind, lapply(design$random[own], `[[`, "columns"))
  if (ncol(effects) > 2) stop("brute force reaches two effects for each cluster", call. = FALSE)
  grid <- normal_grid(ncol(effects), spacing)
  others <- cluster_effects(design, setdiff(seq_along(counts), own))
  penalised <- is_penalised(design)
  mode <- numeric(sum(penalised) + ncol(others$columns))

  function(theta, beta, solve = FALSE) {
    factor <- as.matrix(Matrix::bdiag(relative_factors(design, theta)[own]))
    shifts <- effects %*% factor %*% t(grid$points)
    sds <- column_sds(design, theta)
    random <- cbind(
      sweep(design$columns, 2, sds, `*`)[, penalised, drop = FALSE],
      as.matrix(others$columns %*% others$factor(theta))
    )
    at <- function(u, columns) {
      predictor <- c(fixed_columns(design) %*% beta + random %*% u) + design$offset
      integrate_clusters(design, family, clusters, grid, predictor, shifts, columns)
    }
    top <- newton(mode, function(u) at(u, random))
    mode <<- top$u
    if (!solve) return(top$value)

    information <- at(mode, cbind(fixed_columns(design), random))$information
    inverse <- solve(information + diag(rep(0:1, c(length(beta), length(mode))), nrow(information)))
    inverse <- inverse[seq_along(sds), seq_along(sds), drop = FALSE]
    list(
      theta = theta, scale = 1, coefficients = sds * c(beta, mode)[seq_along(sds)],
      covariance = inverse * outer(sds, sds), edf = 1 - penalised * diag(inverse),
      predictor = top$predictor
    )
  }
}

# Laplace's approximation to the integral of exp(at(u)$value) over a standard normal u.
newton <- function(u, at) {
  here <- at(u)
  if (!length(u)) return(c(here, list(u = u)))
  for (pass in 1:100) {
    root <- chol(here$information + diag(length(u)))
    step <- c(chol2inv(root) %*% (here$gradient - u))
    height <- here$value - sum(u^2) / 2
    if (max(abs(step)) < 1e-8) {
      return(list(u = u, value = height - sum(log(diag(root))), predictor = here$predictor))
    }
    while ((here <- at(u + step))$value - sum((u + step)^2) / 2 < height - 1e-9) step <- step / 2
    u <- u + step
  }
  stop("the mode of the random coefficients was not found", call. = FALSE)
}

# The widest spacing, up to this one, at which a finer grid no longer changes the objective.
fine_enough <- function(design, family, spacing, theta, beta) {
  at <- function(spacing) integrated_model(design, family, spacing)(theta, beta)
  value <- at(spacing)
  while (abs((finer <- at(0.75 * spacing)) - value) > 1e-7) {
    if (spacing < 0.01) stop("the clusters' integrals do not settle on any grid", call. = FALSE)
    spacing <- 0.75 * spacing
    value <- finer
  }
  spacing
}

fit_by_integration <- function(data, model) {
  design <- build_design(data, model)
  family <- model_family(model)
  # The search starts from the GLM, with each random term of a modest size.
  units <- theta_units(design)
  own <- seq_along(units)
  diagonal <- as_theta(lapply(relative_factors(design, units), function(f) diag(diag(f), nrow(f))))
  plain <- glm.fit(
    fixed_columns(design), design$y, design$weights, offset = design$offset, family = family
  )
  steps <- as.matrix(Matrix::bdiag(diag(units / 5, length(units)), solve(qr.R(plain$qr))))
  found <- c(diagonal / 2, plain$coefficients)
  spacing <- fine_enough(design, family, 0.6, found[own], found[-own])
  repeat {
    objective <- integrated_model(design, family, spacing)
    found <- minimise(function(x) -objective(x[own], x[-own]), found, steps, c(0.5, 1e-5))
    searched <- spacing
    spacing <- fine_enough(design, family, spacing, found[own], found[-own])
    if (spacing == searched) break
  }

  solution <- objective(with_positive_diagonals(design, found[own]), found[-own], solve = TRUE)
  total <- if (!length(design$smooths)) objective_curvature(design, solution, objective)$total_se
  record <- record_fit(design, solution, total_se = total, function(theta, beta) {
    integrated_model(design, family, fine_enough(design, family, spacing, theta, beta))(theta, beta)
  })
  c(record, list(log_likelihood = record$probes[[1]]$value))
}
