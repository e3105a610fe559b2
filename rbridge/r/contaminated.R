# The contaminated normal model by optim, over the normal and every free mass at once.

fit_contaminated <- function(data, model) {
  sample <- read_sample(data, model)
  bins <- bin_sample(sample, model$bin_width)
  size <- length(bins$counts)
  first_clean <- min(max(which.max(bins$counts) - 1, 1), size - 2)
  grid <- expand.grid(upper = 0:(size - first_clean - 2), lower = 0:(first_clean - 1))
  fits <- Map(function(lower, upper) fit_bins(sample, bins, lower, upper), grid$lower, grid$upper)
  bic <- vapply(fits, function(fit) fit$bic, 0)
  best <- fits[[which.min(bic)]]
  if (!best$converged) stop("optim did not converge for the contaminated normal.")
  list(
    sample = describe_sample(sample), edges = bins$edges, counts = bins$counts, best = best,
    logliks = I(vapply(fits, function(fit) fit$loglik, 0)),
    probes = fits[unique(round(seq(1, length(fits), length.out = 4)))]
  )
}

# Bins are closed below, and begin at a multiple of half their width.
bin_sample <- function(sample, width) {
  first <- floor(2 * min(sample$x) / width + 1e-9) * width / 2
  size <- ceiling((max(sample$x) - first) / width - 1e-9)
  edges <- first + width * 0:size
  inner <- edges[2:size]
  bin <- factor(findInterval(sample$x, inner - 1e-9 * width), 0:(size - 1))
  list(
    edges = pmin(pmax(edges, sample$bounds[1]), sample$bounds[2]),
    limits = c(sample$bounds[1], inner, sample$bounds[2]),
    counts = as.vector(tapply(sample$w, bin, sum, default = 0))
  )
}

# The parameters are the mean and log SD in the sample's SDs, then the roots of the free masses.
fit_bins <- function(sample, bins, lower, upper) {
  counts <- bins$counts
  free <- c(seq_len(lower), length(counts) - upper + seq_len(upper))
  limits <- (bins$limits - sample$mean) / sample$sd
  state <- function(par) {
    z <- pmin(pmax((limits - par[1]) / exp(par[2]), -37), 37)
    masses <- ifelse(z[-1] > 0, -diff(pnorm(z, lower.tail = FALSE)), diff(pnorm(z))) + 1e-290
    extra <- replace(0 * counts, free, par[-(1:2)]^2)
    list(z = z, masses = masses, extra = extra, total = sum(masses + extra))
  }
  value <- function(par) with(state(par), sum(counts * log((masses + extra) / total)))
  gradient <- function(par) {
    at <- state(par)
    pull <- counts / (at$masses + at$extra) - sample$n / at$total
    c(
      -sum(pull * diff(dnorm(at$z))) / exp(par[2]), -sum(pull * diff(at$z * dnorm(at$z))),
      2 * par[-(1:2)] * pull[free]
    )
  }
  found <- optim(c(0, 0, sqrt((counts[free] + 1) / sample$n / 2)), value, gradient,
    method = "BFGS", control = list(fnscale = -sample$n, maxit = 2000, reltol = 1e-16)
  )
  at <- state(found$par)
  list(
    lower = lower, upper = upper, loglik = found$value, converged = found$convergence == 0,
    mean = sample$mean + sample$sd * found$par[1], sd = sample$sd * exp(found$par[2]),
    residual = at$extra / at$total, bic = -2 * found$value + (2 + lower + upper) * log(sample$n)
  )
}
