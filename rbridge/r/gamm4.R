# gamm4: smooths as random effects in lme4.

fit_gamm4 <- function(data, model, reml) {
  library(gamm4)
  design <- build_design(data, model)
  family <- model_family(model)
  check_whole_trials(design, family)
  frame <- plain_frame(design, design$parametric)
  formula <- plain_formula(ncol(design$parametric), spline_terms(design))
  random <- if (length(design$random)) eval(call("~", sum_of(bar_terms(design))))
  fit <- tight_fit(design, function(tolerance, start, steps) {
    # gamm4 looks for its weights neither in the data nor here, so it gets their values.
    do.call(gamm4::gamm4, list(
      formula, random, family, quote(frame), weights = frame$prior, knots = spline_knots(design),
      REML = reml, control = mer_control(family, tolerance, steps), start = start
    ))
  })
  mer <- fit$mer
  check_close(
    lme4::getME(mer, "X"), fixed_columns(design), 1e-8 * max(abs(fixed_columns(design))),
    "gamm4 did not build the fixed columns that were expected"
  )
  solution <- mer_solution(design, mer)
  transform <- gam_transform(design, fit$gam)
  solution$coefficients <- solve(transform, coef(fit$gam))
  mended <- mended_gam(design, fit$gam, mer, solution, transform)
  solution$covariance <- solve(transform, t(solve(transform, mended$gam$Vp)))
  solution$edf <- edf_by_column(design, mended$gam)
  tables <- summary(mended$gam)
  record_fit(
    design, solution, mer_objective(design, mer, fit$tolerance),
    log_likelihood = as.numeric(logLik(mer)), first_gap = fit$first_gap,
    covariance_error = mended$error, p_values = I(unname(tables$p.pv)),
    smooth_p_values = I(as.numeric(tables$s.pv))
  )
}

# With newer versions of Matrix, gamm4 0.2-6 loses the permutation of a sparse Cholesky factor, and
# its covariance, edf and tests are then wrong without a warning. The fit in $mer is sound, so they
# are rebuilt from it, and take the place of gamm4's own wherever the two differ.
mended_gam <- function(design, gam, mer, solution, transform) {
  weights <- if (lme4::isLMM(mer)) design$weights else weights(mer, "working")
  information <- column_information(design, solution$theta, weights)
  rebuilt <- coefficient_uncertainty(design, solution$theta, information, solution$scale)
  check_close(
    sqrt(diag(rebuilt$covariance)[seq_len(design$n_fixed)] / diag(conditional_covariance(mer))),
    1, 1e-4, "the covariance rebuilt from gamm4's fit does not match lme4's"
  )
  covariance <- transform %*% rebuilt$covariance %*% t(transform)
  columns <- design$columns %*% solve(transform)
  ratios <- c(
    standard_errors(columns, gam$Vp) / standard_errors(columns, covariance),
    sqrt(diag(gam$Vp) / diag(covariance))[seq_len(ncol(design$parametric))]
  )
  error <- max(abs(ratios - 1), na.rm = TRUE)
  if (error > 1e-4) {
    precision <- solve(t(transform), t(solve(t(transform), information)))
    gam$Vp <- covariance
    gam$edf <- rowSums(covariance * precision) / solution$scale
    gam$R <- t(mgcv::mroot(precision, ncol(precision), method = "svd"))
  }
  list(gam = gam, error = error)
}
