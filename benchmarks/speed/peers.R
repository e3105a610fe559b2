# The contestants that fit in R: Rscript peers.R PEER FOLDER. The protocol is that of protocol.py.

WARM_UP_ROWS <- 2000
WARM_UP_SECONDS <- 1.5
ENOUGH_SECONDS <- 1
MISSING_PEER <- 3 # the exit status

arguments <- commandArgs(trailingOnly = TRUE)
peer <- arguments[1]
in_folder <- function(name) file.path(arguments[2], name)
package <- switch(peer, gamm = "mgcv", glmmPQL = "MASS", peer)
for (name in c("jsonlite", "mgcv", package)) {
  if (!suppressWarnings(require(name, character.only = TRUE))) quit(status = MISSING_PEER)
}

task <- jsonlite::read_json(in_folder("task.json"), simplifyVector = TRUE)
data <- read.csv(in_folder("data.csv"))
groups <- intersect(c("pair", "patient", "clinic", "rater"), names(data))
data[groups] <- lapply(data[groups], factor)
smoothed <- y ~ d + s(x1, k = 20) + s(x2, k = 20)

# For peers that take no knots: each smooth's penalised columns, as effects of one large group.
with_smooths_as_effects <- function(data) {
  for (name in names(task$knots)) {
    basis <- eval(call("s", as.name(name), k = 20))
    smooth <- smoothCon(basis, data, task$knots, absorb.cons = TRUE)[[1]]
    data[[paste0("z", name)]] <- smooth2random(smooth, names(data), type = 2)$rand[[1]]
  }
  data$all1 <- data$all2 <- factor(1)
  data
}

estimates <- function(coefficients, covariance, variance, log_likelihood = NULL) {
  c(
    Coefficient = coefficients[[2]], SE = sqrt(covariance[2, 2]), Variance = as.numeric(variance),
    "Log-likelihood" = as.numeric(log_likelihood)
  )
}

from_lme4 <- function(fit) {
  estimates(fixef(fit), vcov(fit, use.hessian = FALSE), VarCorr(fit)[[groups[1]]][1], logLik(fit))
}

from_nlme <- function(fit) {
  estimates(fixef(fit), vcov(fit), as.matrix(fit$modelStruct$reStruct$pair) * fit$sigma^2)
}

by_components <- function(log_likelihoods) setNames(log_likelihoods, paste("k =", 2:7))

# Each takes the data and returns its answer.
peers <- list(
  gamm4 = function(data) {
    from_lme4(gamm4(smoothed, ~ (1 | pair), task$family, data, knots = task$knots)$mer)
  },
  gamm = function(data) {
    fit <- gamm(smoothed, list(pair = ~1), family = task$family, data = data, knots = task$knots)
    from_nlme(fit$lme)
  },
  glmmPQL = function(data) {
    effects <- list(all1 = pdIdent(~ zx1 - 1), all2 = pdIdent(~ zx2 - 1), pair = ~1)
    from_nlme(glmmPQL(
      y ~ d + x1 + x2, effects, task$family, with_smooths_as_effects(data),
      control = lmeControl(sigma = 1, apVar = FALSE), niter = 20
    ))
  },
  lme4 = function(data) {
    model <- as.formula(task$formula)
    from_lme4(if (task$family == "gaussian") {
      lmer(model, data, REML = FALSE, control = lmerControl(calc.derivs = FALSE))
    } else {
      glmer(model, data, task$family, control = glmerControl("nloptwrap", calc.derivs = FALSE))
    })
  },
  glmmTMB = function(data) {
    model <- as.formula(task$formula)
    if (length(task$knots)) {
      model <- y ~ d + x1 + x2 + (1 | pair) + homdiag(0 + zx1 | all1) + homdiag(0 + zx2 | all2)
      data <- with_smooths_as_effects(data)
    }
    fit <- glmmTMB(model, data, task$family, control = glmmTMBControl(parallel = task$threads))
    estimates(fixef(fit)$cond, vcov(fit)$cond, VarCorr(fit)$cond[[1]][1], -fit$fit$objective)
  },
  # It cannot fit one component, and is not charged for it.
  mixtools = function(data) {
    by_components(sapply(2:7, function(k) normalmixEM(data$grams, k = k)$loglik))
  },
  mclust = function(data) {
    bic <- mclustBIC(data$grams, G = 1:7, modelNames = "V", verbose = FALSE)
    by_components((bic[-1, 1] + (3 * 2:7 - 1) * log(nrow(data))) / 2)
  }
)
fit <- function(data) {
  set.seed(1)
  peers[[peer]](data)
}

# A part of a fit loads what a whole one would, and some peers take minutes on a few rows.
try(local({
  setTimeLimit(cpu = WARM_UP_SECONDS)
  fit(droplevels(head(data, WARM_UP_ROWS)))
}), silent = TRUE)
setTimeLimit()

file.create(in_folder("started"))
runs <- c()
while (sum(runs) < ENOUGH_SECONDS) {
  spent <- system.time(answer <- fit(data), gcFirst = length(runs) == 0)
  runs <- c(runs, if (task$threads == 1) sum(spent[1:2]) else spent[["elapsed"]])
}
peak <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
timing <- list(
  seconds = median(runs), answer = as.list(answer[is.finite(answer)]),
  megabytes = as.numeric(gsub("\\D", "", peak)) / 1024
)
jsonlite::write_json(timing, in_folder("timing.json"), auto_unbox = TRUE, digits = NA)
