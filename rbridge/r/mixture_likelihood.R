# The likelihood of a (truncated) normal mixture, and its maximisation by optim.
# A mixture is list(proportion, mean, sd), with the proportions before truncation.

# The distinct values and their counts. `model` names the column, and any weights, codes and bounds.
read_sample <- function(data, model) {
  x <- as.numeric(data[[model$column]])
  w <- if (is.null(model$weights)) rep(1, length(x)) else data[[model$weights]]
  unknown <- is.na(x) | x %in% unlist(model$missing)
  used <- !unknown & w > 0
  values <- sort(unique(x[used]))
  counts <- as.vector(rowsum(w[used], match(x[used], values)))
  n <- sum(counts)
  gaps <- diff(values)
  centre <- sum(counts * values) / n
  list(
    x = values, w = counts, n = n, dropped = sum(w[unknown], na.rm = TRUE),
    mean = centre, sd = sqrt(sum(counts * (values - centre)^2) / n),
    gap = min(gaps[gaps > 1e-15 * max(abs(values))]), # 0.3 and 0.1 + 0.2 are not distinct
    bounds = if (is.null(model$bounds)) c(-Inf, Inf) else model$bounds
  )
}

describe_sample <- function(sample) {
  c(sample[c("n", "dropped", "mean", "sd")], distinct = length(sample$x))
}

masses_within <- function(mixture, bounds) {
  pnorm(bounds[2], mixture$mean, mixture$sd) - pnorm(bounds[1], mixture$mean, mixture$sd)
}

shares_within <- function(mixture, bounds) {
  proportions(mixture$proportion * masses_within(mixture, bounds))
}

# One column for each component.
weighted_densities <- function(mixture, x) {
  z <- sweep(outer(x, mixture$mean, "-"), 2, mixture$sd, "/")
  list(z = z, parts = dnorm(z) * rep(mixture$proportion / mixture$sd, each = length(x)))
}

log_likelihood <- function(mixture, sample) {
  density <- rowSums(weighted_densities(mixture, sample$x)$parts)
  kept <- sum(mixture$proportion * masses_within(mixture, sample$bounds))
  sum(sample$w * log(density)) - sample$n * log(kept)
}

# Free parameters: log odds against the first component, then means and log SDs in the sample's SDs.
pack <- function(mixture, sample) {
  c(
    log(mixture$proportion[-1] / mixture$proportion[1]),
    (mixture$mean - sample$mean) / sample$sd, log(mixture$sd / sample$sd)
  )
}

unpack <- function(free, sample) {
  columns <- matrix(c(0, free), ncol = 3)
  list(
    proportion = proportions(exp(columns[, 1])),
    mean = sample$mean + sample$sd * columns[, 2], sd = sample$sd * exp(columns[, 3])
  )
}

score <- function(free, sample) {
  mixture <- unpack(free, sample)
  at <- weighted_densities(mixture, sample$x)
  members <- at$parts * (sample$w / rowSums(at$parts))
  ends <- weighted_densities(mixture, pmin(pmax(sample$bounds, -1e150), 1e150))
  masses <- mixture$proportion * masses_within(mixture, sample$bounds)
  per_mass <- sample$n / sum(masses)
  by_odds <- colSums(members) - per_mass * masses
  by_mean <- colSums(members * at$z) / mixture$sd + per_mass * colSums(c(-1, 1) * ends$parts)
  by_sd <- colSums(members * (at$z^2 - 1)) +
    per_mass * mixture$sd * colSums(c(-1, 1) * ends$parts * ends$z)
  c(by_odds[-1], by_mean * sample$sd, by_sd)
}

quasi_newton <- function(mixture, sample, iterations) {
  value <- function(free) log_likelihood(unpack(free, sample), sample)
  control <- list(fnscale = -sample$n, maxit = iterations, reltol = 1e-16)
  found <- optim(pack(mixture, sample), value, function(free) score(free, sample),
    method = "BFGS", control = control
  )
  unpack(found$par, sample)
}

# optim's optimum with its standard errors, or NULL unless it is an admissible strict maximum.
# optim stops on the change in value, so Newton steps on its Hessian supply the last digits.
maximise <- function(mixture, sample) {
  free <- pack(quasi_newton(mixture, sample, 1000), sample)
  for (pass in 1:8) {
    mixture <- unpack(free, sample)
    if (!is_admissible(mixture, sample)) {
      return(NULL)
    }
    information <- -optimHess(free, function(free) 0, function(free) score(free, sample),
      control = list(ndeps = rep(1e-6, length(free)))
    )
    if (!all(is.finite(information)) || min(eigen(information)$values) < 1e-9 * sample$n) {
      return(NULL)
    }
    step <- solve(information, score(free, sample))
    if (sum(step * score(free, sample)) < 1e-10) {
      errors <- standard_errors(mixture, solve(information), sample)
      rising <- order(mixture$mean)
      return(list(
        parameters = as_table(mixture), se = errors[rising, , drop = FALSE],
        loglik = log_likelihood(mixture, sample)
      ))
    }
    free <- free + step
  }
  NULL
}

standard_errors <- function(mixture, covariance, sample) {
  p <- mixture$proportion
  k <- length(p)
  jacobian <- diag(c(rep(1, k), rep(sample$sd, k), mixture$sd))
  jacobian[1:k, 1:k] <- diag(p, k) - outer(p, p)
  jacobian <- jacobian[, -1]
  matrix(sqrt(diag(jacobian %*% covariance %*% t(jacobian))), ncol = 3)
}

is_admissible <- function(mixture, sample) {
  covers <- abs(outer(mixture$mean, mixture$mean, "-")) <= 5 * mixture$sd # row covers column
  diag(covers) <- FALSE
  cover <- apply(covers * mixture$sd, 2, max)
  least <- ifelse(cover > 0, min(10, sample$n / 5), 3)
  isTRUE(all(
    mixture$sd >= pmax(sample$gap / 2, 0.02 * cover),
    sample$n * shares_within(mixture, sample$bounds) >= least - 1e-6,
    masses_within(mixture, sample$bounds) >= 1e-3
  ))
}

as_table <- function(mixture) {
  cbind(mixture$proportion, mixture$mean, mixture$sd)[order(mixture$mean), , drop = FALSE]
}

as_mixture <- function(table) {
  list(proportion = table[, 1], mean = table[, 2], sd = table[, 3])
}
