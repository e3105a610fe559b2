# lmer and glmer, and the tight controls that they share with gamm4.

# glmer's default of 1e-7 leaves its criterion off by up to 2e-3. The tightest that works is used.
INNER_TOLERANCES <- c(1e-13, 1e-11, 1e-9)

bar_terms <- function(design) {
  lapply(seq_along(design$random), function(j) {
    bquote((0 + .(as.name(paste0("effects", j))) | .(as.name(paste0("group", j)))))
  })
}

# lme4 sorts its terms by their number of levels. This is each element's place in its theta.
theta_order <- function(design, mer) {
  effects <- lme4::getME(mer, "cnms")
  labels <- ifelse(grepl("^group", names(effects)), names(effects), vapply(effects, `[`, "", 1))
  smooths <- vapply(penalised_smooths(design), function(smooth) smooth$mgcv$label, "")
  sizes <- lengths(effects) * (lengths(effects) + 1) / 2
  places <- split_by_sizes(seq_len(sum(sizes)), sizes)
  unlist(places[match(c(numbers("group", length(design$random)), smooths), labels)])
}

# lme4's own criterion, as a log-likelihood of our theta and the fixed coefficients.
# glmer's determinant uses the weights from before its last inner step, which costs up to 1e-5 even
# at the tightest tolerance. Each further pass starts that loop from where it ended.
mer_objective <- function(design, mer, tolerance, passes = 3) {
  deviance <- lme4::getME(mer, "devfun")
  their_order <- order(theta_order(design, mer))
  if (lme4::isLMM(mer)) return(function(theta, beta) -deviance(theta[their_order]) / 2)
  state <- environment(deviance)
  state$tolPwrss <- tolerance
  first_start <- state$lp0
  function(theta, beta) {
    state$lp0 <- first_start
    for (pass in seq_len(passes)) {
      value <- -deviance(c(theta[their_order], beta)) / 2
      state$lp0 <- state$resp$eta - design$offset
    }
    value
  }
}

mer_theta <- function(design, mer) unname(lme4::getME(mer, "theta")[theta_order(design, mer)])

# The top of lme4's criterion, climbed from where its optimiser stopped, as a `start` argument.
# Nelder-Mead often stalls, and gamm4 accepts no other optimiser.
summit <- function(design, mer, tolerance) {
  theta <- mer_theta(design, mer)
  beta <- unname(lme4::fixef(mer))
  steps <- diag(pmax(abs(theta), theta_units(design)) / 4, length(theta))
  if (lme4::isGLMM(mer)) steps <- Matrix::bdiag(steps, solve(lme4::getME(mer, "RX")))
  objective <- mer_objective(design, mer, tolerance, passes = 1)
  own <- seq_along(theta)
  found <- minimise(
    function(x) -objective(x[own], x[-own]), c(theta, beta)[seq_len(ncol(steps))], as.matrix(steps)
  )
  theta <- with_positive_diagonals(design, found[own])[order(theta_order(design, mer))]
  theta[theta == 0] <- 1e-12 # glmer moves a start of exactly zero to 0.001
  if (lme4::isLMM(mer)) list(theta = theta) else list(theta = theta, fixef = found[-own])
}

# `run(tolerance, start, optCtrl)` fits the model and returns a list with $mer. It runs once with
# its own optimiser and once more at the summit, so that every figure is the package's own.
tight_fit <- function(design, run) {
  attempt <- function(tolerance) {
    first <- run(tolerance, NULL, list())
    first_value <- as.numeric(logLik(first$mer))
    # bobyqa would push a start near zero away from that bound, by its first radius.
    one_step <- list(maxfun = 1, rhobeg = 1e-10, rhoend = 1e-11)
    if (lme4::isLMM(first$mer)) one_step <- list(maxeval = 1)
    start <- summit(design, first$mer, tolerance)
    # The only complaint is that one step was not enough to converge.
    fit <- suppressMessages(suppressWarnings(run(tolerance, start, one_step)))
    ended <- c(lme4::getME(fit$mer, "theta"), if (lme4::isGLMM(fit$mer)) lme4::fixef(fit$mer))
    check_close(ended, unlist(start), 1e-4 * (1 + abs(ended)), "lme4 did not stay at its start")
    c(fit, list(tolerance = tolerance, first_gap = as.numeric(logLik(fit$mer)) - first_value))
  }
  for (tolerance in head(INNER_TOLERANCES, -1)) {
    fit <- tryCatch(attempt(tolerance), error = function(condition) {
      if (!grepl("pwrss|PIRLS", conditionMessage(condition))) stop(condition)
    })
    if (!is.null(fit)) return(fit)
  }
  attempt(tail(INNER_TOLERANCES, 1))
}

mer_control <- function(family, tolerance, steps) {
  if (family$family == "gaussian") return(lme4::lmerControl(optCtrl = steps))
  lme4::glmerControl(tolPwrss = tolerance, optCtrl = steps)
}

mer_solution <- function(design, mer) {
  parts <- lme4::getME(mer, c("X", "beta", "Z", "b"))
  predictor <- as.numeric(parts$X %*% parts$beta + parts$Z %*% parts$b) + design$offset
  list(theta = mer_theta(design, mer), scale = sigma(mer)^2, predictor = predictor)
}

# Given the variances. By default glmer's would come from a numerical Hessian.
conditional_covariance <- function(mer) sigma(mer)^2 * chol2inv(lme4::getME(mer, "RX"))

# Some versions of glmer leave the saturated model's likelihood out of their quadrature. At zero
# variance the model is a GLM, whose likelihood shows what is missing.
missing_constant <- function(design, family, objective, beta) {
  predictor <- c(fixed_columns(design) %*% beta) + design$offset
  sum(log_densities(design, family, predictor)) - objective(0, beta)
}

fit_lme4 <- function(data, model, reml, quadrature) {
  design <- build_design(data, model)
  family <- model_family(model)
  check_whole_trials(design, family)
  for (nodes in if (quadrature) c(25, 50) else 1) {
    record <- record_lme4(design, family, reml, nodes)
    if (!is.null(record)) return(record)
  }
  stop("glmer's likelihood still moves between 50 and 100 nodes", call. = FALSE)
}

# NULL if that many nodes are too few.
record_lme4 <- function(design, family, reml, nodes) {
  frame <- plain_frame(design, design$columns)
  formula <- plain_formula(design$n_fixed, bar_terms(design))
  fit <- tight_fit(design, function(tolerance, start, steps) {
    control <- mer_control(family, tolerance, steps)
    list(mer = if (family$family == "gaussian") {
      lme4::lmer(formula, frame, REML = reml, control = control, start = start, weights = prior)
    } else {
      lme4::glmer(formula, frame, family, control, start, nAGQ = nodes, weights = prior)
    })
  })
  mer <- fit$mer
  solution <- c(mer_solution(design, mer), list(
    coefficients = unname(lme4::fixef(mer)), covariance = conditional_covariance(mer)
  ))
  criterion <- mer_objective(design, mer, fit$tolerance, passes = if (nodes > 1) 1 else 3)
  constant <- 0
  if (nodes > 1) {
    constant <- missing_constant(design, family, criterion, solution$coefficients)
    solution$predictor <- NULL # the clusters' modes, where quadrature reports their means
  }
  objective <- function(theta, beta) criterion(theta, beta) + constant
  total <- NULL
  if (lme4::isGLMM(mer)) {
    curvature <- objective_curvature(design, solution, objective)
    if (nodes > 1) solution$covariance <- curvature$conditional
    total <- curvature$total_se
  }
  record <- record_fit(
    design, solution, objective,
    log_likelihood = as.numeric(logLik(mer)), first_gap = fit$first_gap, total_se = total
  )
  if (nodes > 1) {
    record$log_likelihood <- record$probes[[1]]$value
    if (!has_enough_nodes(record$probes, criterion, nodes)) return(NULL)
  }
  record
}

has_enough_nodes <- function(probes, criterion, nodes) {
  values <- function() vapply(probes, function(probe) criterion(probe$theta, probe$beta), 0)
  coarse <- values()
  assign("GQmat", lme4::GHrule(2 * nodes), environment(criterion)$state)
  all(abs(values() - coarse) < 1e-6)
}
