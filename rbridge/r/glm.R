# Models with neither a random term nor a penalty, which are R's glm().

glm_solution <- function(design, family, reml, dispersion) {
  frame <- plain_frame(design, design$columns)
  formula <- plain_formula(design$n_fixed)
  fit <- glm(formula, family, frame, weights = prior, control = glm.control(1e-12, 200))
  if (!fit$converged) stop("glm did not converge", call. = FALSE)
  # glm keeps the weights from before its last step, so it takes one more.
  fit <- update(fit, start = coef(fit))
  df <- sum(design$weights > 0) - reml * design$n_fixed
  scale <- if (is.null(dispersion)) sum(residuals(fit, "pearson")^2) / df else dispersion
  list(
    theta = numeric(), scale = scale, coefficients = unname(coef(fit)),
    covariance = vcov(fit, dispersion = scale), edf = rep(1, design$n_fixed),
    predictor = unname(fit$linear.predictors)
  )
}

fit_glm <- function(data, model, reml) {
  design <- build_design(data, model)
  family <- model_family(model)
  check_whole_trials(design, family)
  is_linear <- family$family == "gaussian"
  solution <- glm_solution(design, family, reml, if (!is_linear) 1)
  objective <- function(theta, beta) {
    if (!is_linear) {
      return(sum(log_densities(design, family, c(design$columns %*% beta) + design$offset)))
    }
    fit <- lm(design$y ~ 0 + design$columns, offset = design$offset, weights = design$weights)
    as.numeric(logLik(fit, REML = reml))
  }
  log_likelihood <- objective(numeric(), solution$coefficients)
  record_fit(design, solution, objective, log_likelihood = log_likelihood)
}

# With nothing random, PQL is the GLM's own iteration, and its dispersion is Pearson's.
fit_quasi_glm <- function(data, model, reml, dispersion) {
  design <- build_design(data, model)
  family <- model_family(model)
  solution <- glm_solution(design, family, reml, dispersion)
  working <- working_data(design, family, solution$predictor)
  value <- working_model(design, working_system(design), working, reml, dispersion)(numeric())
  record_fit(design, solution, function(theta, beta) value)
}
