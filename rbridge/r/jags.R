# Runs the program of jags_model.R until its chains have mixed.

# Each chain's starting SDs, as shares of their units.
STARTS <- c(0.25, 0.5, 1, 2)
ADAPTATION <- 1000
BURN_IN <- 1000
FIRST_RUN <- 2000
MOST_KEPT <- 10000

start_chains <- function(program, seed, chains = seq_along(STARTS)) {
  rjags::load.module("glm", quiet = TRUE)
  # Without it binary data get Polya-Gamma updates, which cost less and mix better on rare events.
  rjags::set.factory("glm::Holmes-Held", "sampler", FALSE)
  starts <- lapply(chains, function(chain) {
    generator <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 10 * seed + chain)
    c(program$start(STARTS[chain]), generator)
  })
  text <- textConnection(program$text)
  on.exit(close(text))
  rjags::jags.model(text, program$data, starts, length(chains), ADAPTATION, quiet = TRUE)
}

# For each chain, a column for each parametric coefficient, SD, correlation and point of a curve.
draw_reported <- function(chains, program, design, iterations, thin) {
  nodes <- rjags::jags.samples(chains, program$monitored, iterations, thin, progress.bar = "none")
  curves <- lapply(design$smooths, curve_columns)
  lapply(seq_len(chains$nchain()), function(chain) {
    draws <- lapply(nodes[program$monitored], function(node) {
      t(matrix(unclass(node)[, , chain], nrow(node)))
    })
    points <- Map(function(smooth, curve) {
      tcrossprod(draws$beta[, smooth$places, drop = FALSE], curve)
    }, design$smooths, curves)
    draws$beta <- draws$beta[, seq_len(ncol(design$parametric)), drop = FALSE]
    do.call(cbind, unname(c(draws, points)))
  })
}

# coda's effective size of the ranks and of both tails, for the quantity that has least. Chains or
# halves that disagree count as none. This only decides when to stop: the caller judges the draws.
least_effective_size <- function(draws) {
  sizes <- vapply(seq_len(ncol(draws[[1]])), function(j) {
    values <- sapply(draws, function(chain) chain[, j])
    if (var(c(values)) == 0) return(Inf)
    shares <- matrix((rank(values) - 0.5) / length(values), nrow(values))
    halves <- matrix(qnorm(shares), ncol = 2 * ncol(values))
    if (var(colMeans(halves)) > 0.012) return(0)
    series <- list(qnorm(shares), 1 * (shares < 0.05), 1 * (shares > 0.95))
    min(vapply(series, function(x) sum(coda::effectiveSize(x)), 0))
  }, 0)
  min(sizes)
}

sample_jags <- function(data, model, prior, seed, effective_draws, max_iterations) {
  design <- build_design(data, model)
  program <- jags_program(design, model, prior)
  chains <- start_chains(program, seed)
  update(chains, BURN_IN, progress.bar = "none")
  thin <- 1
  first_run <- 4 * max(25, min(FIRST_RUN, max_iterations) %/% 4)
  draws <- draw_reported(chains, program, design, first_run, thin)
  while (nrow(draws[[1]]) * thin < max_iterations && least_effective_size(draws) < effective_draws) {
    if (nrow(draws[[1]]) > MOST_KEPT) {
      # Memory stays bounded however long the run. The count stays even, for splitting in halves.
      kept <- seq(2, 4 * (nrow(draws[[1]]) %/% 4), by = 2)
      draws <- lapply(draws, function(chain) chain[kept, , drop = FALSE])
      thin <- 2 * thin
    }
    more <- 4 * (nrow(draws[[1]]) %/% 16) * thin
    draws <- Map(rbind, draws, draw_reported(chains, program, design, more, thin))
  }
  list(
    design = record_design(design), program = paste(program$text, collapse = "\n"),
    samplers = I(unique(names(rjags::list.samplers(chains)))),
    burn_in = ADAPTATION + BURN_IN, iterations = nrow(draws[[1]]) * thin, thin = thin,
    draws = draws
  )
}

# CPU seconds for `iterations` of one adapted chain.
time_jags <- function(data, model, prior, iterations) {
  chain <- start_chains(jags_program(build_design(data, model), model, prior), 1, chains = 3)
  sum(system.time(update(chain, iterations, progress.bar = "none"))[1:2])
}
