# From a table and a model's description to R's own rows, contrasts and spline bases.
# Expressions arrive as trees of plain data, so no text is ever parsed.

CURVE_POINTS <- 21

# The only functions that an expression can reach.
formula_scope <- function() {
  allowed <- c(
    "(", "+", "-", "*", "/", "^", "%%", "%/%", "%in%", ":", "==", "!=", "<", "<=", ">", ">=",
    "!", "&", "|", "abs", "as.factor", "as.numeric", "c", "cbind", "ceiling", "cos", "exp",
    "expm1", "factor", "floor", "I", "ifelse", "is.na", "list", "log", "log10", "log1p", "log2",
    "max", "mean", "median", "min", "offset", "ordered", "pmax", "pmin", "poly", "relevel",
    "round", "scale", "sd", "sin", "sqrt", "tan", "tanh"
  )
  list2env(mget(allowed, asNamespace("stats"), inherits = TRUE), parent = emptyenv())
}

as_expression <- function(tree) {
  if (!is.null(tree$column)) return(as.name(tree$column))
  if (is.null(tree$call)) return(tree$constant)
  arguments <- setNames(lapply(tree$arguments, as_expression), tree$keywords)
  as.call(c(as.name(tree$call), arguments))
}

evaluate <- function(tree, data) eval(as_expression(tree), data, formula_scope())

model_frame <- function(formula, data) {
  formula <- structure(formula, class = "formula", .Environment = formula_scope())
  model.frame(formula, data, na.action = na.pass)
}

# Transformations have seen every row by now, as they do in any R model.
used_rows <- function(value, rows) {
  if (is.matrix(value)) return(value[rows, , drop = FALSE])
  if (is.character(value) || is.factor(value)) factor(value[rows]) else unclass(value[rows])
}

model_columns <- function(frame, rows) {
  used <- frame[rows, , drop = FALSE]
  used[] <- lapply(frame, used_rows, rows)
  columns <- model.matrix(attr(frame, "terms"), used)
  matrix(columns, length(rows), dimnames = list(NULL, colnames(columns)))
}

# The design holds, for the rows used:
#   rows, response (as given: a vector, or cbind's matrix), y (a proportion for counts),
#   prior_weights, weights (times the trials), offset, parametric (a matrix of full rank),
#   smooths (one for each curve: $fixed and $penalised columns, and their $places in `columns`),
#   random (one for each term: $factor and its effects' $columns),
#   columns (parametric, every $fixed, every $penalised), and n_fixed.
build_design <- function(data, model) {
  formula <- call("~", as_expression(model$response), as_expression(model$parametric))
  frame <- model_frame(formula, data)
  covariates <- lapply(model$covariates, evaluate, data)
  groupings <- lapply(model$random, function(term) lapply(term$grouping, evaluate, data))
  weights <- if (is.null(model$weights)) rep(1, nrow(data)) else as.numeric(data[[model$weights]])
  variables <- c(as.list(frame), covariates, unlist(groupings, recursive = FALSE), list(weights))
  rows <- which(do.call(complete.cases, unname(variables)) & weights > 0)

  design <- c(list(rows = rows), read_response(frame[[1]], weights, rows))
  design$offset <- if (is.null(model.offset(frame))) 0 * rows else c(model.offset(frame))[rows]
  design$levels <- lapply(covariates, function(value) levels_of(used_rows(value, rows)))
  design$parametric <- model_columns(frame, rows)
  design$splines <- lapply(seq_along(model$smooths), function(number) {
    spline_term(model$smooths[[number]], number, data, rows)
  })
  design$smooths <- unlist(lapply(design$splines, build_smooths), recursive = FALSE)
  design$random <- Map(random_term, model$random, groupings, list(data), list(rows))
  lay_out(without_aliased(design))
}

levels_of <- function(value) if (is.logical(value)) c("FALSE", "TRUE") else levels(value)

read_response <- function(value, weights, rows) {
  response <- if (is.factor(value) && nlevels(value) == 2) value[rows] else used_rows(value, rows)
  labels <- levels_of(response)
  if (is.factor(response)) response <- response != labels[1]
  paired <- NCOL(response) == 2
  if (!paired) response <- as.numeric(response)
  trials <- if (paired) rowSums(response) else 1
  list(
    response = response, response_levels = labels,
    y = if (paired) response[, 1] / pmax(trials, .Machine$double.xmin) else response,
    prior_weights = weights[rows], weights = weights[rows] * trials
  )
}

# One s(), on variables with names of our own, because mgcv deparses and parses them.
spline_term <- function(term, number, data, rows) {
  covariate <- paste0("covariate", number)
  values <- setNames(list(as.numeric(evaluate(term$covariate, data))[rows]), covariate)
  specification <- call("s", as.name(covariate), k = term$k, bs = term$basis, fx = term$fixed_df)
  if (!is.null(term$by)) {
    by <- used_rows(evaluate(term$by, data), rows)
    specification$by <- as.name(paste0("by", number))
    values[[paste0("by", number)]] <- if (is.logical(by)) factor(by) else by
  }
  knots <- if (!is.null(term$knots)) setNames(list(term$knots), covariate)
  list(specification = specification, values = list2DF(values), knots = knots)
}

build_smooths <- function(spline) {
  specification <- eval(spline$specification, list(s = mgcv::s))
  smooths <- mgcv::smoothCon(specification, spline$values, spline$knots, absorb.cons = TRUE)
  lapply(smooths, function(smooth) {
    mixed <- mgcv::smooth2random(smooth, "", type = 2)
    size <- ncol(smooth$X)
    penalised <- if (mixed$fixed) logical(size) else mixed$pen.ind > 0
    transform <- if (mixed$fixed) diag(size) else mixed$trans.U %*% diag(mixed$trans.D, size)
    list(
      mgcv = smooth, values = spline$values,
      fixed = mixed$Xf, penalised = if (mixed$fixed) smooth$X[, 0] else mixed$rand[[1]],
      transform = transform[, order(penalised), drop = FALSE]
    )
  })
}

random_term <- function(term, grouping, data, rows) {
  # Codes, since pasted labels can make two clusters one.
  codes <- lapply(grouping, function(value) match(value, unique(value))[rows])
  frame <- model_frame(call("~", as_expression(term$effects)), data)
  clusters <- as.integer(factor(do.call(paste, codes)))
  list(factor = factor(clusters), columns = model_columns(frame, rows))
}

# Later columns go first, as in lm() and lme4. A row of no trials tells no column from another.
without_aliased <- function(design) {
  blocks <- c(list(design$parametric), lapply(design$smooths, `[[`, "fixed"))
  decomposition <- qr(do.call(cbind, blocks)[design$weights > 0, , drop = FALSE])
  independent <- seq_along(decomposition$pivot) %in% head(decomposition$pivot, decomposition$rank)
  kept <- split_by_sizes(independent, vapply(blocks, ncol, 0))
  design$parametric <- design$parametric[, kept[[1]], drop = FALSE]
  design$smooths <- Map(function(smooth, keep) {
    smooth$fixed <- smooth$fixed[, keep, drop = FALSE]
    smooth$transform <- smooth$transform[, c(keep, rep(TRUE, ncol(smooth$penalised))), drop = FALSE]
    smooth
  }, design$smooths, kept[-1])
  design
}

lay_out <- function(design) {
  fixed <- lapply(design$smooths, `[[`, "fixed")
  penalised <- lapply(design$smooths, `[[`, "penalised")
  blocks <- c(list(design$parametric), fixed, penalised)
  design$columns <- unname(do.call(cbind, blocks))
  design$n_fixed <- ncol(design$columns) - sum(vapply(penalised, ncol, 0))
  places <- split_by_sizes(seq_len(ncol(design$columns)), vapply(blocks, ncol, 0))[-1]
  for (j in seq_along(fixed)) {
    design$smooths[[j]]$places <- c(places[[j]], places[[length(fixed) + j]])
  }
  design
}

split_by_sizes <- function(values, sizes) {
  unname(split(values, factor(rep(seq_along(sizes), sizes), seq_along(sizes))))
}

# A curve's unpenalised and penalised columns at evenly spaced points, with by= taken as 1.
curve_columns <- function(smooth) {
  limits <- range(smooth$values[[1]])
  grid <- smooth$values[rep(1, CURVE_POINTS), , drop = FALSE]
  grid[[1]] <- seq(limits[1], limits[2], length.out = CURVE_POINTS)
  if (ncol(grid) == 2) grid[[2]][] <- if (is.factor(grid[[2]])) smooth$mgcv$by.level else 1
  mgcv::PredictMat(smooth$mgcv, grid) %*% smooth$transform
}

# A few pseudo-random combinations of the rows stand for a matrix: equal matrices give equal
# sketches, and different ones do not.
sketch <- function(columns, rows, size = 4) {
  columns <- as.matrix(columns)
  mixing <- cos(outer(as.numeric(rows)^2, sqrt(seq_len(size) + 0.5)))
  list(values = crossprod(mixing, columns), norms = I(sqrt(colSums(columns^2))))
}

# The data and design layers of a record.
record_design <- function(design) {
  rows <- design$rows
  named_sketch <- function(columns) {
    c(list(names = I(as.character(colnames(columns)))), sketch(columns, rows))
  }
  list(
    rows = length(rows),
    outcome = sketch(cbind(1, design$response, design$prior_weights, design$offset), rows),
    response_levels = I(as.character(design$response_levels)),
    levels = lapply(Filter(length, design$levels), I),
    parametric = named_sketch(design$parametric),
    smooths = lapply(design$smooths, function(smooth) {
      # Enough combinations to find a change of basis, and to see if there is none.
      columns <- cbind(smooth$fixed, smooth$penalised)
      c(
        list(n_fixed = ncol(smooth$fixed), curve = curve_columns(smooth)),
        sketch(columns, rows, ncol(columns) + 2)
      )
    }),
    random = lapply(design$random, function(term) {
      # Each row's cluster is known by that cluster's first row, whatever its label.
      first_rows <- rows[match(term$factor, term$factor)]
      list(
        clusters = nlevels(term$factor), membership = sketch(cos(first_rows), rows),
        effects = named_sketch(term$columns)
      )
    })
  )
}

describe_design <- function(data, model) record_design(build_design(data, model))
