# Errors clustered in several ways, and Newey-West errors, from sandwich. Run from the root of the project.
library(sandwich)
set.seed(17)

panel <- expand.grid(year = 2001:2014, worker = 1:12)[-sample(168, 30), ]
n <- nrow(panel)
panel$firm <- paste0("f", (panel$worker + panel$year %/% 5) %% 7)
panel$kind <- sample(c("day", "mixed", "night"), n, TRUE)
panel$x <- round(rnorm(n) + sin(panel$year), 3)
panel$w <- round(runif(n, 0.5, 3), 2)
panel$y <- round(panel$x + cos(panel$year) + panel$worker / 6 + rnorm(n), 3)
panel$day <- sample(n * 2, n)
panel$x[c(5, 60)] <- NA
panel <- panel[sample(n), ]
complete <- na.omit(panel)

models <- list(
  list(formula = "y ~ x"),
  list(formula = "y ~ x * kind", weights = "w"),
  list(formula = "y ~ x + I(2 * x) + kind + offset(w)")
)
several <- function(ways) function(model) {
  fewest <- min(lengths(lapply(complete[ways], unique)))
  raw <- vcovCL(model, complete[ways], type = "HC0", cadjust = FALSE)
  raw * fewest / (fewest - 1) * (nobs(model) - 1) / df.residual(model)
}
kinds <- list(
  list(options = list(cluster = c("worker", "year")), covariance = several(c("worker", "year"))),
  list(options = list(cluster = c("worker", "firm", "year")), covariance = several(c("worker", "firm", "year"))),
  list(options = list(se = "HAC"), covariance = function(model) NeweyWest(model, 4, prewhite = FALSE, adjust = TRUE)),
  list(options = list(se = "HAC", lags = 0), covariance = function(model) vcovHC(model, "HC1")),
  list(
    options = list(se = "HAC", lags = 9, time = "day"),
    covariance = function(model) NeweyWest(model, 9, order.by = complete$day, prewhite = FALSE, adjust = TRUE)
  ),
  list(
    options = list(se = "HAC", time = "year"),
    covariance = function(model) vcovPL(model, complete$worker, complete$year, lag = 2, adjust = TRUE)
  )
)

cases <- list()
for (each in models) for (kind in kinds) {
  model <- lm(as.formula(each$formula), complete, weights = if (!is.null(each$weights)) w)
  covariance <- kind$covariance(model)
  # Negative eigenvalues are clipped where the columns are orthonormal, so that units and coding do not matter.
  kept <- seq_len(model$rank)
  root <- qr.R(model$qr)[kept, kept]
  parts <- eigen(root %*% covariance %*% t(root), symmetric = TRUE)
  clipped <- solve(root, parts$vectors %*% diag(sqrt(pmax(parts$values, 0))))
  cases[[length(cases) + 1]] <- list(
    formula = each$formula,
    options = c(kind$options, each[-1]),
    covariance = unname(tcrossprod(clipped)),
    clipped = min(parts$values) < 0
  )
}
jsonlite::write_json(
  list(data = as.list(panel), cases = cases), "tests/references/errors.json", auto_unbox = TRUE, digits = NA, na = "null"
)
