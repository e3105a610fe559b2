# What the likelihood-based GAMM references share: their input, their parameters, and their record.
#
# theta holds each random term's lower Cholesky factor by columns, then each penalised smooth's SD,
# all relative to the residual SD. A solution is a list of theta, scale, the coefficients and
# covariance of design$columns, their edf, and the linear predictor with the clusters' effects.

model_family <- function(model) getExportedValue("stats", model$family)(model$link)

has_scale <- function(family) !family$family %in% c("binomial", "poisson")

check_close <- function(found, expected, allowed, fault) {
  if (!isTRUE(all(abs(found - expected) <= allowed))) stop(fault, call. = FALSE)
}

# R's packages get numeric columns under plain names. glmmPQL, for one, can lose a term of the
# user's own formula when there is an offset.
numbered <- function(columns, prefix) {
  setNames(lapply(seq_len(ncol(columns)), function(j) columns[, j]), numbers(prefix, ncol(columns)))
}

numbers <- function(prefix, count) sprintf("%s%d", prefix, seq_len(count))

plain_frame <- function(design, fixed) {
  frame <- list2DF(c(
    numbered(fixed, "fixed"), list(prior = design$prior_weights, shift = design$offset),
    unlist(lapply(design$splines, `[[`, "values"), recursive = FALSE)
  ))
  frame$response <- design$response
  for (j in seq_along(design$random)) {
    frame[[paste0("group", j)]] <- design$random[[j]]$factor
    frame[[paste0("effects", j)]] <- unname(design$random[[j]]$columns)
  }
  frame
}

sum_of <- function(terms) Reduce(function(left, right) call("+", left, right), terms)

# response ~ 0 + fixed1 + ... + others + offset(shift), in the caller's environment.
plain_formula <- function(n_fixed, others = list(), offset = TRUE, scope = parent.frame()) {
  fixed <- lapply(numbers("fixed", n_fixed), as.name)
  terms <- c(0, fixed, others, if (offset) quote(offset(shift)))
  eval(call("~", quote(response), sum_of(terms)), scope)
}

fixed_columns <- function(design) design$columns[, seq_len(design$n_fixed), drop = FALSE]

penalised_smooths <- function(design) Filter(function(s) ncol(s$penalised) > 0, design$smooths)

term_sizes <- function(design) vapply(design$random, function(term) ncol(term$columns), 0)

# One lower-triangular matrix for each random term, then a 1 x 1 matrix for each penalised smooth.
relative_factors <- function(design, theta) {
  sizes <- c(term_sizes(design), rep(1, length(penalised_smooths(design))))
  Map(function(values, size) {
    factor <- matrix(0, size, size)
    factor[lower.tri(factor, diag = TRUE)] <- values
    factor
  }, split_by_sizes(theta, sizes * (sizes + 1) / 2), sizes)
}

as_theta <- function(factors) {
  as.numeric(unlist(lapply(factors, function(factor) factor[lower.tri(factor, diag = TRUE)])))
}

# The sign of a factor's column changes no variance.
with_positive_diagonals <- function(design, theta) {
  flip <- function(factor) sweep(factor, 2, ifelse(diag(factor) < 0, -1, 1), `*`)
  as_theta(lapply(relative_factors(design, theta), flip))
}

# For each element of theta, the size at which it moves the linear predictor by about 1.
theta_units <- function(design) {
  of_term <- function(term) {
    size <- ncol(term$columns)
    matrix(1 / sqrt(colMeans(term$columns^2)), size, size)
  }
  of_smooth <- function(smooth) matrix(1 / sqrt(mean(rowSums(smooth$penalised^2))))
  as_theta(c(lapply(design$random, of_term), lapply(penalised_smooths(design), of_smooth)))
}

# Each column's relative prior SD; 1 for a fixed column, which has no prior.
column_sds <- function(design, theta) {
  widths <- vapply(penalised_smooths(design), function(smooth) ncol(smooth$penalised), 0)
  c(rep(1, design$n_fixed), rep(tail(theta, length(widths)), widths))
}

is_penalised <- function(design) seq_len(ncol(design$columns)) > design$n_fixed

# The covariance and edf of the columns' coefficients, from their information X'V^-1 X with the
# clusters' effects in V. Scaling by the prior SDs lets a variance be exactly zero.
coefficient_uncertainty <- function(design, theta, information, scale) {
  sds <- column_sds(design, theta)
  penalised <- is_penalised(design)
  inverse <- chol2inv(chol(information * outer(sds, sds) + diag(penalised + 0, length(sds))))
  list(covariance = scale * inverse * outer(sds, sds), edf = 1 - penalised * diag(inverse))
}

standard_errors <- function(columns, covariance) {
  sqrt(pmax(rowSums((columns %*% covariance) * columns), 0))
}

# The objective, a function of theta and the fixed coefficients, at a solution and on either side.
record_probes <- function(design, solution, objective) {
  fixed <- seq_len(design$n_fixed)
  spread <- t(chol(solution$covariance[fixed, fixed, drop = FALSE])) %*% cos(fixed)
  probe <- function(stretch, lift, shift) {
    theta <- stretch * solution$theta + lift * theta_units(design)
    beta <- solution$coefficients[fixed] + shift * c(spread)
    list(theta = I(theta), beta = I(beta), value = objective(theta, beta))
  }
  list(probe(1, 0, 0), probe(0.5, 0.1, 1), probe(1.1, 0.25, -0.5))
}

record_solution <- function(design, solution) {
  parametric <- seq_len(ncol(design$parametric))
  factors <- relative_factors(design, solution$theta)
  typical <- design$columns %*% solution$coefficients + design$offset
  averaged <- function(values) I(c(sketch(values, design$rows)$values) / sqrt(length(values)))
  list(
    scale = solution$scale,
    coefficients = I(unname(solution$coefficients[parametric])),
    se = I(unname(sqrt(diag(solution$covariance))[parametric])),
    variances = lapply(factors, function(factor) solution$scale * tcrossprod(factor)),
    edf = I(vapply(design$smooths, function(smooth) sum(solution$edf[smooth$places]), 0)),
    curves = lapply(design$smooths, function(smooth) {
      columns <- curve_columns(smooth)
      places <- smooth$places
      list(
        estimate = c(columns %*% solution$coefficients[places]),
        se = standard_errors(columns, solution$covariance[places, places, drop = FALSE])
      )
    }),
    predictions = list(
      typical = averaged(typical),
      cluster = if (!is.null(solution$predictor)) averaged(solution$predictor),
      se = sqrt(mean(standard_errors(design$columns, solution$covariance)^2))
    )
  )
}

record_fit <- function(design, solution, objective, ...) {
  list(
    design = record_design(design), solution = record_solution(design, solution),
    probes = record_probes(design, solution, objective), ...
  )
}

# The matrix that takes the coefficients of design$columns to those of a gam object.
gam_transform <- function(design, gam) {
  size <- ncol(design$columns)
  transform <- diag(seq_len(size) <= ncol(design$parametric), size) + 0
  for (j in seq_along(design$smooths)) {
    own <- gam$smooth[[j]]$first.para:gam$smooth[[j]]$last.para
    transform[own, design$smooths[[j]]$places] <- design$smooths[[j]]$transform
  }
  transform
}

spline_terms <- function(design) {
  for (smooth in design$smooths) {
    if (nrow(smooth$transform) > ncol(smooth$transform)) {
      stop("a smooth's linear part repeats another term, and gamm4 and gamm cannot drop it; ",
           "remove that term", call. = FALSE)
    }
  }
  lapply(design$splines, `[[`, "specification")
}

spline_knots <- function(design) unlist(lapply(design$splines, `[[`, "knots"), recursive = FALSE)

# Each row's log-likelihood, constants included, at a vector or a matrix of linear predictors.
log_densities <- function(design, family, predictor) {
  mean <- family$linkinv(predictor)
  if (family$family == "poisson") return(design$weights * dpois(design$y, mean, log = TRUE))
  paired <- NCOL(design$response) == 2
  trials <- if (paired) rowSums(design$response) else design$weights
  copies <- if (paired) design$prior_weights else 1
  copies * dbinom(round(trials * design$y), round(trials), mean, log = TRUE)
}

# The fixed coefficients' uncertainty from the objective's numerical Hessian, given the variances
# and allowing for them. This is glmer's method, with steps scaled to each parameter where glmer's
# are 1e-4 whatever the units. At a variance of zero the second has no meaning, and is left out.
objective_curvature <- function(design, solution, objective) {
  fixed <- seq_len(design$n_fixed)
  root <- t(chol(solution$covariance[fixed, fixed, drop = FALSE]))
  units <- theta_units(design)
  drop <- function(x) {
    beta <- solution$coefficients[fixed] + c(root %*% x[fixed])
    -objective(solution$theta + x[-fixed] * units / 5, beta)
  }
  size <- length(fixed) + length(units)
  hessian <- optimHess(numeric(size), drop, control = list(ndeps = rep(0.02, size)))
  covariance <- function(precision) root %*% solve(precision)[fixed, fixed] %*% t(root)
  diagonals <- function(theta) unlist(lapply(relative_factors(design, theta), diag))
  interior <- all(diagonals(solution$theta) > 0.05 * diagonals(units))
  list(
    conditional = covariance(hessian[fixed, fixed]),
    total_se = if (interior) I(sqrt(diag(covariance(hessian))))
  )
}

# Only a smooth's total edf is the same in every basis, so its columns share it equally.
edf_by_column <- function(design, gam) {
  edf <- rep(1, ncol(design$columns))
  for (j in seq_along(design$smooths)) {
    own <- gam$smooth[[j]]$first.para:gam$smooth[[j]]$last.para
    edf[design$smooths[[j]]$places] <- mean(gam$edf[own])
  }
  edf
}

check_whole_trials <- function(design, family) {
  counts <- c(design$weights, design$weights * design$y)
  if (family$family == "binomial" && NCOL(design$response) == 1) {
    fault <- "R's binomial likelihood rounds trials and successes, and these are not whole"
    check_close(counts, round(counts), 1e-6, fault)
  }
}
