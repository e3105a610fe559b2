# Mixtures of 1 to M components as Charnigo et al. (2010) fit them: EM, then optim.

WARM_UP <- 20 # iterations that settle a random start into its basin; both sides then start there

fit_mixtures <- function(data, model, max_components, starts, iterations, seed) {
  sample <- read_sample(data, model)
  set.seed(seed, kind = "Mersenne-Twister", normal.kind = "Inversion", sample.kind = "Rejection")
  single <- list(proportion = 1, mean = sample$mean, sd = sample$sd)
  orders <- list(list(best = maximise(single, sample)))
  if (is.null(orders[[1]]$best)) stop("R found no maximum even for one component.")
  fits <- list(orders[[1]]$best$parameters)
  for (k in seq_len(max_components)[-1]) {
    orders[[k]] <- fit_order(sample, as_mixture(fits[[k - 1]]), starts, iterations)
    best <- orders[[k]]$best
    fits[[k]] <- if (is.null(best)) halve_largest(fits[[k - 1]]) else best$parameters
  }
  list(
    sample = describe_sample(sample), orders = orders, fits = fits,
    criteria = criteria(lapply(fits, as_mixture), sample)
  )
}

# The best admissible optimum that beats `smaller`, and the run that led to it, in full.
fit_order <- function(sample, smaller, starts, iterations) {
  k <- length(smaller$mean) + 1
  floor <- log_likelihood(smaller, sample) + 1e-6
  origins <- c(vector("list", starts), insertions(sample, smaller, starts)) # NULL: mixtools draws
  runs <- lapply(origins, function(origin) {
    tryCatch(short_run(sample, k, origin, iterations %/% 100), error = function(failure) NULL)
  })
  runs <- Filter(Negate(is.null), runs)
  if (!length(runs)) stop("mixtools failed from every start at k = ", k, ".")
  runs <- Filter(function(run) !is.null(run$best) && run$best$loglik > floor, runs)
  if (!length(runs)) {
    return(list(best = NULL))
  }
  winner <- runs[[which.max(vapply(runs, function(run) run$best$loglik, 0))]]
  list(best = winner$best, run = long_run(sample, winner$start, iterations))
}

is_truncated <- function(sample) any(is.finite(sample$bounds))

# mixtools' own starts give every component 5% or more, and so miss small ones in the tails.
insertions <- function(sample, mixture, count) {
  width <- diff(range(sample$x)) / count
  lapply(min(sample$x) + width * (seq_len(count) - 0.5), function(centre) {
    list(
      proportion = c(0.98 * mixture$proportion, 0.02),
      mean = c(mixture$mean, centre), sd = c(mixture$sd, width / 4)
    )
  })
}

short_run <- function(sample, k, origin, iterations) {
  start <- normalmix(sample, WARM_UP, origin, k)$mixture
  if (is_truncated(sample)) {
    start <- quasi_newton(start, sample, WARM_UP)
    return(list(start = start, best = maximise(start, sample)))
  }
  list(start = start, best = maximise(normalmix(sample, iterations, start)$mixture, sample))
}

long_run <- function(sample, start, iterations) {
  run <- list(start = as_table(start), start_loglik = log_likelihood(start, sample))
  if (is_truncated(sample)) {
    return(c(run, list(optim = maximise(start, sample))))
  }
  em <- normalmix(sample, iterations, start)
  # After a collapse mixtools throws the start away and draws another.
  if (em$restarts > 0) {
    return(NULL)
  }
  c(run, list(mixtools = em[c("loglik", "iterations")], optim = maximise(em$mixture, sample)))
}

# normalmixEM, which takes no weights, prints its warnings, and can leave R's own turned off.
normalmix <- function(sample, iterations, start = NULL, k = length(start$mean)) {
  before <- options(warn = getOption("warn"))
  on.exit(options(before))
  values <- rep(sample$x, sample$w)
  # Under truncation it only settles a start, for which an even share of the values will do.
  if (is_truncated(sample)) values <- values[seq(1, sample$n, by = ceiling(sample$n / 2000))]
  utils::capture.output(fit <- mixtools::normalmixEM(
    values,
    lambda = start$proportion, mu = start$mean, sigma = start$sd, k = k,
    epsilon = 1e-11, maxit = iterations
  ))
  list(
    mixture = list(proportion = fit$lambda, mean = fit$mu, sd = fit$sigma),
    loglik = fit$loglik, iterations = length(fit$all.loglik) - 1, restarts = fit$restarts
  )
}

halve_largest <- function(table) {
  largest <- which.max(table[, 1])
  table[largest, 1] <- table[largest, 1] / 2
  table[sort(c(seq_len(nrow(table)), largest)), ]
}

# mixtools has no criteria. FLIC's penalty is our reconstruction of the published one.
criteria <- function(mixtures, sample) {
  loglik <- vapply(mixtures, log_likelihood, 0, sample)
  df <- 3 * seq_along(mixtures) - 1
  delta <- mean(vapply(mixtures, function(mixture) {
    p <- shares_within(mixture, sample$bounds)
    within <- sum(p * mixture$sd^2)
    within / (within + sum(p * (mixture$mean - sum(p * mixture$mean))^2))
  }, 0))
  base <- log(sqrt(sample$n))
  exponent <- (pnorm(base^delta) - pnorm(1)) / (1 - pnorm(1))
  list(
    loglik = I(loglik), df = I(df), aic = I(-2 * loglik + 2 * df),
    bic = I(-2 * loglik + df * log(sample$n)), flic = I(-2 * loglik + 2 * df * base^exponent)
  )
}

# Every result of `starts` runs of normalmixEM at its own defaults, and their CPU seconds.
default_runs <- function(data, column, k, starts, seed) {
  set.seed(seed)
  loadNamespace("mixtools")
  before <- options(warn = getOption("warn"))
  on.exit(options(before))
  one_run <- function(attempt) {
    utils::capture.output(fit <- mixtools::normalmixEM(data[[column]], k = k))
    list(
      loglik = fit$loglik, parameters = cbind(fit$lambda, fit$mu, fit$sigma),
      converged = length(fit$all.loglik) <= 1000
    )
  }
  spent <- system.time(runs <- lapply(seq_len(starts), function(attempt) {
    tryCatch(one_run(attempt), error = function(failure) NULL)
  }))
  list(runs = Filter(Negate(is.null), runs), seconds = spent[["user.self"]] + spent[["sys.self"]])
}
