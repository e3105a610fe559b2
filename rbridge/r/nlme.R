# PQL through nlme: MASS::glmmPQL, mgcv::gamm, and a loop over lme for REML.

# nlme nests each term within the one before. Smooths and crossed factors therefore go in as
# blocks of independent columns in a single outermost group, as in Mullah, Hanley and Benedetti.
nested_terms <- function(design, fixed, smooths) {
  if (any(design$weights == 0)) stop("nlme refuses rows of no trials; drop them", call. = FALSE)
  frame <- plain_frame(design, fixed)
  counts <- vapply(design$random, function(term) nlevels(term$factor), 0)
  is_nested <- function(j, k) {
    cells <- unique(cbind(design$random[[j]]$factor, design$random[[k]]$factor))
    nrow(cells) == max(counts[c(j, k)])
  }
  chain <- integer()
  for (j in order(term_sizes(design) > 1, counts, decreasing = TRUE)) {
    if (all(vapply(chain, is_nested, TRUE, j))) chain <- c(chain, j)
  }
  n_terms <- length(design$random)
  blocks <- vector("list", n_terms + length(smooths))
  for (j in setdiff(seq_len(n_terms), chain)) {
    if (term_sizes(design)[j] > 1) stop("nlme cannot cross two random slopes", call. = FALSE)
    blocks[[j]] <- as.matrix(cluster_effects(design, j)$columns)
  }
  blocks[n_terms + seq_along(smooths)] <- lapply(smooths, function(smooth) smooth$penalised)
  random <- list()
  for (j in c(which(lengths(blocks) > 0), chain[order(counts[chain])])) {
    group <- paste0("group", j)
    effects <- paste0("effects", j)
    if (!j %in% chain) {
      frame[[group]] <- factor(rep(1, nrow(frame)))
      frame[[effects]] <- unname(blocks[[j]])
    }
    structure <- if (j %in% chain) nlme::pdLogChol else nlme::pdIdent
    random[[group]] <- structure(eval(call("~", call("+", 0, as.name(effects)))))
  }
  list(frame = frame, random = random)
}

lme_control <- function(dispersion) {
  nlme::lmeControl(
    maxIter = 500, msMaxIter = 500, msMaxEval = 2000, apVar = FALSE, returnObject = TRUE,
    sigma = if (!is.null(dispersion)) sqrt(dispersion)
  )
}

# The theta of an lme fit. `groups` names our terms and smooths among its levels.
lme_theta <- function(design, fit, groups) {
  relative <- as.matrix(fit$modelStruct$reStruct)[groups]
  sizes <- c(term_sizes(design), rep(1, length(penalised_smooths(design))))
  as_theta(Map(function(covariance, size) {
    block <- covariance[seq_len(size), seq_len(size), drop = FALSE]
    t(chol(block + diag(1e-14 * diag(block), size)))
  }, relative, sizes))
}

# An lme fit as a solution, which must be what the equations give for its working data.
lme_solution <- function(design, fit, groups, reml, dispersion) {
  innermost <- ncol(fit$fitted)
  if (length(nlme::fixef(fit)) != design$n_fixed) stop("lme lost a fixed column", call. = FALSE)
  # Without the offset, which glmmPQL adds to every level's fitted values.
  population <- c(fixed_columns(design) %*% nlme::fixef(fit))
  fitted <- population + fit$fitted[, innermost] - fit$fitted[, 1]
  working <- list(
    response = fitted + fit$residuals[, innermost],
    weights = (fit$sigma / attr(fit$residuals, "std"))^2
  )
  model <- working_model(design, working_system(design), working, reml, dispersion)
  solution <- with_uncertainty(design, model(lme_theta(design, fit, groups), solve = TRUE))
  fixed <- seq_len(design$n_fixed)
  se <- sqrt(diag(solution$covariance)[fixed])
  fault <- function(what) paste0("lme's ", what, " do not belong to its own working model")
  check_close(nlme::fixef(fit), solution$coefficients[fixed], 1e-4 * se, fault("coefficients"))
  check_close(sqrt(diag(fit$varFix)), se, 1e-4 * se, fault("standard errors"))
  check_close(fit$sigma^2, solution$scale, 1e-6 * solution$scale, fault("residuals"))
  check_close(fitted, solution$predictor - design$offset, 1e-5, fault("fitted values"))
  # glmmPQL withholds the likelihood. By REML at a fixed scale, lme maximises another function.
  if (is.na(fit$logLik)) return(solution)
  solution$criterion_error <- fit$logLik - solution$value - sum(log(working$weights)) / 2
  if (!reml || is.null(dispersion)) {
    check_close(solution$criterion_error, 0, 1e-5, fault("likelihood and variances"))
  }
  solution
}

own_groups <- function(design) {
  numbers("group", length(design$random) + length(penalised_smooths(design)))
}

fit_glmmpql <- function(data, model, dispersion) {
  library(nlme)
  design <- build_design(data, model)
  family <- model_family(model)
  terms <- nested_terms(design, fixed_columns(design), penalised_smooths(design))
  # glmmPQL evaluates its arguments again, out of sight of this function, so it gets their values.
  fit <- do.call(MASS::glmmPQL, list(
    fixed = plain_formula(design$n_fixed), random = terms$random, family = family,
    data = terms$frame, weights = quote(prior), control = lme_control(dispersion),
    niter = 100, verbose = FALSE
  ))
  solution <- lme_solution(design, fit, own_groups(design), FALSE, dispersion)
  record_pql(design, family, solution, FALSE, dispersion)
}

fit_lme_loop <- function(data, model, reml, dispersion) {
  library(nlme)
  design <- build_design(data, model)
  family <- model_family(model)
  terms <- nested_terms(design, fixed_columns(design), penalised_smooths(design))
  frame <- terms$frame
  formula <- plain_formula(design$n_fixed, offset = FALSE)
  predictor <- glm(plain_formula(design$n_fixed), family, frame, weights = prior)$linear.predictors
  # lme's own stopping error can keep the passes moving; record_pql() checks for convergence.
  for (pass in 1:50) {
    working <- working_data(design, family, predictor)
    frame$response <- working$response
    frame$variance <- 1 / working$weights
    fit <- nlme::lme(
      formula, frame, terms$random, weights = nlme::varFixed(~variance),
      method = if (reml) "REML" else "ML", control = lme_control(dispersion)
    )
    previous <- predictor
    predictor <- fitted(fit) + design$offset
    if (max(abs(predictor - previous)) < 1e-4) break
  }
  solution <- lme_solution(design, fit, own_groups(design), reml, dispersion)
  record_pql(design, family, solution, reml, dispersion)
}

# gamm fixes the dispersion at 1 unless the family is a quasi one.
fit_gamm <- function(data, model, dispersion) {
  library(mgcv)
  design <- build_design(data, model)
  family <- model_family(model)
  if (is.null(dispersion) && !has_scale(family)) {
    family <- model_family(list(family = paste0("quasi", model$family), link = model$link))
  }
  terms <- nested_terms(design, design$parametric, list())
  fit <- mgcv::gamm(
    plain_formula(ncol(design$parametric), spline_terms(design)),
    random = if (length(terms$random)) terms$random, family = family, data = terms$frame,
    weights = prior, knots = spline_knots(design), niterPQL = 100, verbosePQL = FALSE,
    control = modifyList(lme_control(dispersion), list(niterEM = 0))
  )
  smooths <- setdiff(names(fit$lme$groups), names(terms$random))
  groups <- c(numbers("group", length(design$random)), smooths)
  solution <- lme_solution(design, fit$lme, groups, FALSE, dispersion)

  transform <- gam_transform(design, fit$gam)
  rows <- length(design$rows)
  covariance <- fit$gam$Vp * (rows - ncol(design$parametric)) / rows # without gamm's own inflation
  solution$coefficients <- solve(transform, coef(fit$gam))
  solution$covariance <- solve(transform, t(solve(transform, covariance)))
  solution$edf <- edf_by_column(design, fit$gam)
  record_pql(design, family, solution, FALSE, dispersion)
}
