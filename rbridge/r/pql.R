# Penalised quasi-likelihood's working model, against which nlme's answers are checked.
# `dispersion` is NULL where it is estimated.

# The linear mixed model that PQL fits to its working response, for any theta.
working_system <- function(design) {
  clusters <- cluster_effects(design)
  # Random coefficients, then fixed ones, then the response: one Cholesky factor gives them all.
  dense <- order(!is_penalised(design))
  n_random <- ncol(clusters$columns) + sum(is_penalised(design))
  factor <- function(theta) {
    sds <- Matrix::Diagonal(x = c(column_sds(design, theta)[dense], 1))
    Matrix::bdiag(clusters$factor(theta), sds)
  }
  template <- Matrix::drop0(factor(1 + seq_along(theta_units(design))))
  list(
    columns = cbind(clusters$columns, design$columns[, dense, drop = FALSE]),
    places = ncol(clusters$columns) + order(dense), n_random = n_random,
    prior = Matrix::Diagonal(x = rep(1:0, c(n_random, design$n_fixed + 1))),
    factor = function(theta) {
      template@x <- c(1, theta)[template@x]
      template
    }
  )
}

working_data <- function(design, family, predictor) {
  mean <- family$linkinv(predictor)
  slope <- family$mu.eta(predictor)
  list(
    response = predictor - design$offset + (design$y - mean) / slope,
    weights = design$weights * slope^2 / family$variance(mean)
  )
}

# A function of theta that gives the working model's log-likelihood, and its solution on request.
# It leaves out sum(log(weights)) / 2. That term moves no estimate, and R's families, which work
# through the mean, lose all its digits for a row whose probability is next to 0 or 1.
working_model <- function(design, system, working, reml, dispersion) {
  products <- Matrix::crossprod(sqrt(working$weights) * cbind(system$columns, working$response))
  last <- ncol(products)
  df <- sum(design$weights > 0) - reml * design$n_fixed
  integrated <- seq_len(system$n_random + reml * design$n_fixed)
  function(theta, solve = FALSE) {
    factor <- system$factor(theta)
    hessian <- Matrix::crossprod(factor, products %*% factor) + system$prior
    root <- Matrix::chol(Matrix::forceSymmetric(hessian))
    pivots <- Matrix::diag(root)
    scale <- if (is.null(dispersion)) pivots[last]^2 / df else dispersion
    value <- -(df * log(2 * pi * scale) + pivots[last]^2 / scale) / 2 - sum(log(pivots[integrated]))
    if (!solve) return(value)
    inverse_column <- Matrix::solve(root, rep(c(0, -pivots[last]), c(last - 1, 1)))
    coefficients <- as.numeric(factor %*% inverse_column)[-last]
    list(
      theta = theta, scale = scale, value = value, coefficients = coefficients[system$places],
      predictor = as.numeric(system$columns %*% coefficients) + design$offset,
      weights = working$weights
    )
  }
}

with_uncertainty <- function(design, solution) {
  information <- column_information(design, solution$theta, solution$weights)
  c(solution, coefficient_uncertainty(design, solution$theta, information, solution$scale))
}

# Repeats `step`, from a solution to the next, until the linear predictor stands still.
settle <- function(solution, step, tolerance, what) {
  for (pass in 1:300) {
    previous <- solution$predictor
    solution <- step(solution)
    if (max(abs(solution$predictor - previous)) < tolerance) return(solution)
    # Fisher scoring can swing about its goal for ever. Shorter steps have the same fixed points.
    if (pass > 30) solution$predictor <- (solution$predictor + previous) / 2
  }
  stop(what, " did not converge in 300 passes", call. = FALSE)
}

# glmmPQL and gamm stop once the linear predictor moves by about 0.1%, which cannot be set. So the
# record holds their answer, then the fixed point that the same iteration reaches from there, and
# any other that it reaches when one smooth is switched between a line and a flexible curve.
record_pql <- function(design, family, solution, reml, dispersion) {
  system <- working_system(design)
  relinearised <- function(from) {
    working_model(design, system, working_data(design, family, from$predictor), reml, dispersion)
  }
  joint_mode <- function(from, theta, tolerance) {
    step <- function(from) relinearised(from)(theta, solve = TRUE)
    settle(from, step, tolerance, "the joint mode")
  }
  units <- theta_units(design)
  iterate <- function(from) {
    steps <- diag(pmax(abs(from$theta), units) / 4, length(units))
    pass <- function(from) {
      model <- relinearised(from)
      model(minimise(function(theta) -model(theta), from$theta, steps, c(0.02, 1e-6)), solve = TRUE)
    }
    settle(from, pass, 1e-5, "PQL")
  }

  found <- list(iterate(solution))
  for (j in tail(seq_along(units), length(penalised_smooths(design)))) {
    theta <- found[[1]]$theta
    theta[j] <- if (abs(theta[j]) < 0.05 * units[j]) 2 * units[j] else 0
    other <- tryCatch(iterate(joint_mode(found[[1]], theta, 1e-3)), error = function(e) found[[1]])
    is_near <- function(point) max(abs(point$predictor - other$predictor)) < 1e-3
    if (!any(vapply(found, is_near, NA))) found <- c(found, list(other))
  }
  record_fit(
    design, solution, function(theta, beta) joint_mode(found[[1]], theta, 1e-9)$value,
    criterion_error = solution$criterion_error,
    fixed_points = lapply(found, function(x) record_solution(design, with_uncertainty(design, x)))
  )
}
