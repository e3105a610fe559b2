# The twin paper's Bayesian GAMM as a JAGS program, on the design of design.R.
# The program holds only names and whole numbers of ours; everything of the user's goes in as data.

# What the fixed scales of the default priors are multiplied by: 1 unless the response is Gaussian.
prior_units <- function(design, gaussian) {
  root_mean_square <- function(x) sqrt(mean(x^2))
  spread <- function(x) root_mean_square(x - mean(x))
  effects <- unlist(lapply(design$random, function(term) apply(term$columns, 2, root_mean_square)))
  n_smooths <- length(penalised_places(design))
  if (!gaussian) {
    return(list(fixed = rep(1, design$n_fixed), sds = rep(1, length(effects) + n_smooths)))
  }
  y <- design$y - design$offset
  columns <- design$columns[, seq_len(design$n_fixed), drop = FALSE]
  spreads <- apply(columns, 2, spread)
  varies <- spreads > 1e-10 * abs(colMeans(columns))
  reach <- 1 + sum(abs(colMeans(columns) / spreads)[varies])
  list(
    fixed = root_mean_square(y) * ifelse(varies, 1 / spreads, reach / abs(colMeans(columns))),
    sds = spread(y) * c(1 / unname(effects), rep(1, n_smooths), sqrt(mean(design$weights)))
  )
}

penalised_places <- function(design) {
  Filter(length, lapply(design$smooths, function(s) s$places[s$places > design$n_fixed]))
}

# The prior of each variance component k, always on a node that is slice-sampled. Given dgamma or
# dscaled.gamma on a precision, JAGS 4.3.2 picks interweaving samplers, and with binary data their
# posterior is 2-3% narrower than the exact one.
variance_prior <- function(prior, units) {
  on <- if (!is.null(prior$on)) prior$on else if (prior$name == "inverse-gamma") "variance" else "sd"
  power <- c(sd = 1, variance = 2)[[on]]
  given <- c(prior$scale, prior$upper)
  default <- c("half-cauchy" = 25, uniform = 100, "inverse-gamma" = 0.001)[[prior$name]]
  data <- list(size = if (is.null(given)) default * units^power else rep(given, length(units)))
  if (prior$name == "inverse-gamma") {
    data$shape <- if (is.null(prior$shape)) 0.001 else prior$shape
    data$zeros <- 0 * units
    # The log SD is drawn. A Poisson zero has the log-likelihood -rate, which supplies its density.
    lines <- c(
      "drawn[k] ~ dunif(-100, 100)", "sd[k] <- exp(drawn[k])", "precision[k] <- pow(sd[k], -2)",
      sprintf("gamma[k] <- size[k] * pow(sd[k], -%d)", power),
      "zeros[k] ~ dpois(1 + gamma[k] - shape * (1 + log(gamma[k] / shape)))"
    )
    start <- function(share) list(drawn = log(share * units))
  } else {
    uniform <- prior$name == "uniform"
    lines <- c(
      paste("drawn[k] ~", if (uniform) "dunif(0, size[k])" else "dt(0, pow(size[k], -2), 1) T(0, )"),
      sprintf("precision[k] <- pow(drawn[k], %d)", -2 / power), "sd[k] <- pow(precision[k], -0.5)"
    )
    typical <- if (uniform) pmin(units, data$size^(1 / power) / 3) else units
    start <- function(share) list(drawn = (share * typical)^power)
  }
  list(lines = loop("k", 1, length(units), lines), data = data, start = start)
}

# The penalised coefficients at `places`, with variance component k.
smooth_part <- function(places, k, standard) {
  lines <- if (standard) {
    c("z[j] ~ dnorm(0, 1)", sprintf("beta[j] <- sd[%d] * z[j]", k))
  } else {
    sprintf("beta[j] ~ dnorm(0, precision[%d])", k)
  }
  loop("j", min(places), max(places), lines)
}

loop <- function(index, from, to, lines) {
  c(sprintf("for (%s in %d:%d) {", index, from, to), paste0("  ", lines), "}")
}

# Random term t, whose first effect has variance component k. Effects that their own few rows say
# little about mix better as `standard` normals times their SD.
random_part <- function(term, t, k, standard) {
  q <- ncol(term$columns)
  standard <- standard && q == 1 && length(term$factor) < 10 * nlevels(term$factor)
  if (q > 2) stop("the JAGS reference has at most two correlated effects in a term.")
  lines <- if (q == 1) {
    precision <- if (standard) "1" else sprintf("precision[%d]", k)
    loop("j", 1, nlevels(term$factor), sprintf("b%d[j, 1] ~ dnorm(0, %s)", t, precision))
  } else {
    c(
      loop("j", 1, nlevels(term$factor), sprintf("b%d[j, 1:2] ~ dmnorm(c(0, 0), P%d)", t, t)),
      sprintf("P%d[%d, %d] <- precision[%d] / (1 - rho%d^2)", t, 1:2, 1:2, k + 0:1, t),
      sprintf("P%d[%d, %d] <- -rho%d / (sd[%d] * sd[%d] * (1 - rho%d^2))", t, 1:2, 2:1, t, k, k + 1, t),
      sprintf("rho%d ~ dunif(-1, 1)", t)
    )
  }
  list(
    lines = lines,
    summands = paste0(
      if (standard) sprintf("sd[%d] * ", k),
      sprintf("Z%d[i, %d] * b%d[group%d[i], %d]", t, 1:q, t, t, 1:q)
    ),
    data = setNames(list(as.integer(term$factor), unname(term$columns)), paste0(c("group", "Z"), t)),
    correlation = if (q == 2) paste0("rho", t)
  )
}

# A prior weight is a precision, a number of trials, or a number of identical counts.
response_part <- function(design, model, residual) {
  if (model$family == "gaussian") {
    line <- sprintf("y[i] ~ dnorm(mu[i], w[i] * precision[%d])", residual)
    return(list(line = line, data = list(y = design$y, w = design$weights, shift = design$offset)))
  }
  totals <- design$y * design$weights
  counts <- c(totals, if (model$family == "binomial") design$weights)
  if (any(abs(counts - round(counts)) > 1e-8)) stop("JAGS needs weights that keep counts whole.")
  if (model$family == "binomial") {
    data <- list(y = round(totals), w = round(design$weights), shift = design$offset)
    return(list(line = "y[i] ~ dbin(mu[i], w[i])", data = data))
  }
  data <- list(y = round(totals), shift = design$offset + log(design$weights))
  list(line = "y[i] ~ dpois(mu[i])", data = data)
}

# The variance components are each random effect, each penalised smooth, then any residual.
jags_program <- function(design, model, prior) {
  units <- prior_units(design, model$family == "gaussian")
  firsts <- cumsum(c(1, vapply(design$random, function(term) ncol(term$columns), 0)))
  variances <- if (length(units$sds)) variance_prior(prior, units$sds)
  # With SDs that are uniform a priori, the standard form was several times slower to mix.
  flat_sds <- prior$name == "uniform" && !identical(prior$on, "variance")
  standard <- model$family != "gaussian" && !flat_sds
  random <- Map(random_part, design$random, seq_along(design$random), head(firsts, -1), standard)
  from_terms <- function(part) unlist(lapply(unname(random), `[[`, part), recursive = FALSE)
  places <- penalised_places(design)
  # The inverse gamma holds much of an SD's mass near zero, where centred coefficients stick.
  near_zero <- standard && prior$name == "inverse-gamma"
  penalties <- Map(smooth_part, places, max(firsts) + seq_along(places) - 1, near_zero)
  response <- response_part(design, model, length(units$sds))
  mean <- c(identity = "mu[i]", log = "log(mu[i])", logit = "logit(mu[i])",
            probit = "probit(mu[i])", cloglog = "cloglog(mu[i])")[[model$link]]
  predictor <- paste(c("shift[i]", "linear[i]", from_terms("summands")), collapse = " + ")
  lines <- c(
    if (ncol(design$columns) > 1) "linear <- X %*% beta" else "linear <- X[, 1] * beta[1]",
    loop("i", 1, length(design$rows), c(paste(mean, "<-", predictor), response$line)),
    loop("j", 1, design$n_fixed, "beta[j] ~ dnorm(0, pow(fixed_sd[j], -2))"),
    unlist(penalties), from_terms("lines"), variances$lines
  )
  list(
    text = c("model {", paste0("  ", lines), "}"),
    data = c(
      list(X = design$columns, fixed_sd = 1000 * units$fixed),
      response$data, from_terms("data"), variances$data
    ),
    start = if (is.null(variances)) function(share) list() else variances$start,
    monitored = c("beta", if (length(units$sds)) "sd", from_terms("correlation"))
  )
}
