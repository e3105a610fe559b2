# What this R has. A package that is installed but cannot load is as good as absent.
package_versions <- function(packages) {
  loads <- function(name) requireNamespace(name, quietly = TRUE)
  found <- sapply(Filter(loads, packages), getNamespaceVersion, simplify = FALSE)
  if ("rjags" %in% names(found)) found$JAGS <- as.character(rjags::jags.version())
  c(list(R = as.character(getRversion())), found)
}
