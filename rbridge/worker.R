# The R half of the worker. Its value is the function that answers one request.
local({
  # Reduces a result to NULL, bare vectors and lists. A vector of length one is marked as a
  # scalar unless it is wrapped in I(), a column of a data frame, or a row of a matrix.
  plain <- function(x, scalar = !inherits(x, "AsIs")) {
    force(scalar)
    if (is.null(x)) return(NULL)
    if (is.data.frame(x)) return(lapply(x, plain, scalar = FALSE))
    if (is.list(x)) return(lapply(x, plain))
    if (is.factor(x)) x <- as.character(x)
    if (!typeof(x) %in% c("logical", "integer", "double", "character")) {
      stop("the result holds a ", class(x)[1], ", but only vectors, matrices, data frames ",
           "and lists of them can be sent to Python", call. = FALSE)
    }
    if (length(dim(x)) > 1) return(lapply(unname(asplit(x, 1)), plain, scalar = FALSE))
    attributes(x) <- NULL
    if (is.character(x)) x <- enc2utf8(x)
    if (scalar && length(x) == 1) attr(x, "scalar") <- TRUE
    x
  }

  # The packages that the files name, and those that they import. Whatever else is loaded
  # belongs to earlier requests.
  versions <- function(code) {
    named <- intersect(all.names(code), loadedNamespaces())
    imported <- unlist(lapply(named, function(name) names(getNamespaceImports(name))))
    packages <- sort(setdiff(c(named, imported), ""), method = "radix")
    is_base <- function(name) identical(utils::packageDescription(name)$Priority, "base")
    found <- sapply(Filter(Negate(is_base), packages), getNamespaceVersion, simplify = FALSE)
    if ("rjags" %in% packages) found$JAGS <- as.character(rjags::jags.version())
    c(list(R = as.character(getRversion()), BLAS = basename(extSoftVersion()[["BLAS"]])), found)
  }

  run <- function(request) {
    code <- do.call(c, lapply(request$files, parse, keep.source = FALSE, encoding = "UTF-8"))
    scope <- new.env(parent = globalenv())
    eval(code, scope)
    reference <- get(request$name, scope, mode = "function", inherits = FALSE)
    # Arguments go by name, so that a warning which quotes its call cannot quote the rows.
    arguments <- sapply(names(request$arguments), as.name, simplify = FALSE)
    caller <- list2env(request$arguments, parent = scope)
    started <- proc.time()[["elapsed"]]
    value <- do.call(reference, arguments, envir = caller)
    seconds <- proc.time()[["elapsed"]] - started
    list(value = plain(value), seconds = seconds, versions = versions(code))
  }

  function(request) {
    # mixtools turns warnings off and leaves them off after an error.
    settings <- options()
    on.exit(options(settings))
    heard <- character()
    hear <- function(condition, restart) {
      heard <<- union(heard, trimws(conditionMessage(condition)))
      tryInvokeRestart(restart)
    }
    outcome <- tryCatch(
      withCallingHandlers(
        run(request),
        packageStartupMessage = function(condition) tryInvokeRestart("muffleMessage"),
        message = function(condition) hear(condition, "muffleMessage"),
        warning = function(condition) hear(condition, "muffleWarning")
      ),
      packageNotFoundError = function(condition) list(missing = condition$package),
      error = function(condition) list(error = conditionMessage(condition))
    )
    c(outcome[names(outcome) == "value"],
      plain(c(outcome[names(outcome) != "value"], list(warnings = I(heard)))))
  }
})
