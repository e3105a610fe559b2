echo <- function(...) list(...)

describe <- function(x) list(class = I(class(x)), type = typeof(x), size = length(x))

describe_table <- function(data) {
  list(classes = lapply(data, function(x) I(class(x))), levels = lapply(data, levels),
       rows = nrow(data), missing = lapply(data, function(x) sum(is.na(x))))
}

shapes <- function() {
  list(one = 1, kept = I(1), named = c(a = 1, b = 2), row = matrix(1:2, 1), none = NULL,
       empty = numeric(), frame = data.frame(f = factor("u")), absent = c(NA, "x"),
       cube = array(1:4, c(2, 1, 2)))
}

unsendable <- function() list(f = sum)

noisy <- function() {
  cat('{"value": "not the answer"}\n')
  message("a message")
  warning("a warning")
  warning("a warning")
  readLines("stdin")
  "the answer"
}

spoil_and_fail <- function() {
  options(warn = -1)
  leftover <- 1
  warning("before the end")
  stop("no\n  good")
}

state <- function() list(warn = getOption("warn"), leftover = exists("leftover"))

process <- function() Sys.getpid()

segfault <- function() tools::pskill(Sys.getpid(), 11)

leave <- function() quit(status = 0)

rest <- function(seconds) Sys.sleep(seconds)

announce_and_spin <- function(path) {
  writeLines(as.character(Sys.getpid()), path)
  repeat {}
}

use_mass <- function() MASS::ginv(matrix(2))
