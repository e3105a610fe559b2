# glmmPQL with its default controls: its pair variance and number of passes, or its error.
default_glmmpql <- function(data, model) {
  library(nlme)
  design <- build_design(data, model)
  terms <- nested_terms(design, fixed_columns(design), penalised_smooths(design))
  passes <- 0
  count <- function(condition) {
    passes <<- passes + 1
    invokeRestart("muffleMessage")
  }
  arguments <- list(
    fixed = plain_formula(design$n_fixed), random = terms$random, family = model_family(model),
    data = terms$frame
  )
  fit <- tryCatch(withCallingHandlers(do.call(MASS::glmmPQL, arguments), message = count), error = identity)
  if (inherits(fit, "error")) {
    return(list(passes = passes, error = gsub("\\s+", " ", conditionMessage(fit))))
  }
  list(passes = passes, variance = as.matrix(fit$modelStruct$reStruct$group1)[1] * fit$sigma^2)
}
