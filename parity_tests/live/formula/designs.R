# R's own matrices, for formulas that the tests themselves spell out.

model_columns <- function(data, formula) {
  columns <- model.matrix(as.formula(formula), data)
  decomposition <- qr(columns)
  columns <- columns[, sort(decomposition$pivot[seq_len(decomposition$rank)]), drop = FALSE]
  list(names = I(colnames(columns)), columns = unname(columns))
}

# A smooth's columns at new points, as gamm4 would give them to lme4.
smooth_columns <- function(data, k, basis, knots, by, at) {
  specification <- if (by) mgcv::s(x, k = k, bs = basis, by = z) else mgcv::s(x, k = k, bs = basis)
  smooth <- mgcv::smoothCon(specification, data, list(x = knots), absorb.cons = TRUE)[[1]]
  mixed <- mgcv::smooth2random(smooth, names(data), type = 2)
  columns <- mgcv::PredictMat(smooth, data.frame(x = at, z = 1))
  list(columns = columns %*% mixed$trans.U %*% diag(mixed$trans.D), unpenalised = ncol(mixed$Xf))
}

unpenalised_columns <- function(data, basis) {
  mgcv::smoothCon(mgcv::s(x, bs = basis, fx = TRUE), data, absorb.cons = TRUE)[[1]]$X
}

sorted <- function(labels) sort(labels)

seeded_sample <- function(population, size) {
  set.seed(1)
  sample(population, size)
}
