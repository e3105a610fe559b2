# A straight line by lm, and the ways in which a reference can go wrong.
fit_line <- function(data, behaviour) {
  switch(behaviour,
    crash = tools::pskill(Sys.getpid(), tools::SIGKILL),
    hang = repeat Sys.sleep(1),
    missing = library(notInstalledAnywhere),
    meet = {
      file.create(paste0("arrived-", Sys.getpid()))
      while (length(list.files(pattern = "^arrived-")) < 2) Sys.sleep(0.05)
    },
    warn = warning("a <b>warning</b> from R")
  )
  fit <- lm(y ~ x, data)
  estimates <- coef(fit)
  if (behaviour == "stop early") estimates <- estimates * 1.1
  list(
    rows = nobs(fit),
    groups = nlevels(data$g),
    coefficients = estimates,
    squares = sum((data$y - estimates[1] - estimates[2] * data$x)^2),
    errors = sqrt(diag(vcov(fit)))
  )
}
