# One peer on one table: Rscript gamm_peers.R PEER DATA.csv FORMULA FAMILY
# Prints its CPU seconds, wall seconds, log-likelihood and second coefficient.
arguments <- commandArgs(trailingOnly = TRUE)
peer <- arguments[1]
data <- read.csv(arguments[2], stringsAsFactors = TRUE)
model <- as.formula(arguments[3])
family <- arguments[4]
suppressMessages({
  library(mgcv)
  library(lme4)
})
fixed <- suppressWarnings(nobars(model))
bars <- suppressWarnings(findbars(model))
random <- as.formula(paste("~", paste0("(", bars, ")", collapse = " + ")))
# The twin paper's knots, for the covariates that are smoothed.
knots <- lapply(data[intersect(c("x1", "x2"), names(data))], function(x) {
  unname(quantile(unique(x), (1:20) / 21))
})

# glmmPQL knows no smooths: as in the twin paper, they are random effects of one large group.
with_smooths_as_effects <- function() {
  data$all1 <- data$all2 <- factor(1)
  for (name in names(knots)) {
    basis <- eval(call("s", as.name(name), k = 20))
    smooth <- smoothCon(basis, data, knots, absorb.cons = TRUE)[[1]]
    data[[paste0("z", name)]] <- smooth2random(smooth, names(data), type = 2)$rand[[1]]
  }
  effects <- list(all1 = pdIdent(~ zx1 - 1), all2 = pdIdent(~ zx2 - 1), pair = ~1)
  MASS::glmmPQL(y ~ d + x1 + x2, effects, family, data,
    control = lmeControl(sigma = 1), verbose = FALSE
  )
}

fit <- switch(peer,
  gamm4 = function() gamm4::gamm4(fixed, random, family, data, knots = knots)$mer,
  gamm = function() {
    gamm(fixed, list(pair = ~1), family = family, data = data, knots = knots, verbosePQL = FALSE)$lme
  },
  glmmPQL = with_smooths_as_effects,
  lme4 = function() {
    if (family == "gaussian") {
      return(lmer(model, data, control = lmerControl(calc.derivs = FALSE)))
    }
    glmer(model, data, family, control = glmerControl("nloptwrap", calc.derivs = FALSE))
  },
  glmmTMB = function() glmmTMB::glmmTMB(model, data, family, REML = family == "gaussian")
)
invisible(loadNamespace(switch(peer, gamm = "mgcv", glmmPQL = "MASS", peer)))
spent <- system.time(result <- fit())
coefficients <- if (peer == "glmmTMB") fixef(result)$cond else fixef(result)
log_likelihood <- if (peer %in% c("gamm", "glmmPQL")) NaN else logLik(result)
cat(sprintf("%.6f", c(sum(spent[1:2]), spent[3], log_likelihood, coefficients[2])), "\n")
