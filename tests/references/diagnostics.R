# Records R's influence measures, assumption tests and held-out errors. Run from the root of the repository.
suppressMessages({ library(splines); library(car); library(lmtest); library(sandwich) })
set.seed(7)

n <- 48
d <- data.frame(
  x = round(rnorm(n, 2), 3), z = round(rexp(n), 3), g = sample(rep_len(c("a", "b", "c"), n)),
  w = round(runif(n, 0.3, 3), 2), site = sample(rep_len(letters[1:12], n)), lone = c("only", rep_len(c("p", "q"), n - 1))
)
d$y <- round(with(d, 1 + x + 0.3 * x^2 - z + (g == "b") + rnorm(n, sd = 0.3 + z / 2)), 3)
d$w0 <- replace(d$w, c(4, 20), 0)
d$gappy <- replace(d$z, c(2, 31), NA)

cases <- list(
  plain = list("y ~ x + z"),
  factors = list("y ~ x * g + log(z)"),
  weighted = list("y ~ x + z + g", weights = "w"),
  zero_weights = list("y ~ x + gappy", weights = "w0"),
  dropped = list("y ~ x + gappy + g", subset = "x > 1"),
  offset = list("y ~ x + g + offset(z)"),
  aliased = list("y ~ x + I(2 * x) + z + g", weights = "w"),
  no_intercept = list("y ~ 0 + x + z"),
  cell_means = list("y ~ 0 + g + x"),
  leverage_one = list("y ~ x + lone"),
  spline = list("y ~ ns(x, 3) + z")
)

fit <- function(case, data = d) {
  eval(bquote(lm(
    .(as.formula(case[[1]])), data, weights = .(if (!is.null(case$weights)) str2lang(case$weights)),
    subset = .(if (!is.null(case$subset)) str2lang(case$subset))
  )))
}
aligned <- function(values) unname(values[rownames(d)])
test <- function(statistic, p) unname(c(statistic, p))

# The rows that count, and the unweighted fit that equals the weighted one.
parts <- function(m) {
  w <- if (is.null(weights(m))) rep(1, length(resid(m))) else weights(m)
  offset <- if (is.null(m$offset)) 0 else m$offset
  keep <- w > 0
  list(
    w = w[keep], X = model.matrix(m)[keep, !is.na(coef(m)), drop = FALSE],
    y = (model.response(model.frame(m)) - offset)[keep], f = (fitted(m) - offset)[keep]
  )
}

# lmtest's own functions ignore weights or refuse them, so they are given the equivalent unweighted fit.
assumptions <- function(m) with(parts(m), {
  scaled <- unname(sqrt(w) * X)
  plain <- lm(unname(sqrt(w) * y) ~ 0 + scaled)
  dw <- dwtest(plain, alternative = "two.sided", exact = TRUE, iterations = 200)
  sw <- shapiro.test(resid(plain)[hatvalues(plain) < 1 - 1e-7])
  outlier <- outlierTest(plain, cutoff = Inf, n.max = 1)
  list(
    normality = test(sw$statistic, sw$p.value), independence = test(dw$statistic, dw$p.value),
    outliers = test(abs(outlier$rstudent), min(outlier$bonf.p, 1, na.rm = TRUE)),
    influence = test(max(cooks.distance(m), na.rm = TRUE), NA)
  )
})

errors <- function(y, predicted, w) {
  keep <- !is.na(y + predicted) & w > 0
  y <- y[keep]; e <- y - predicted[keep]; w <- w[keep]
  list(
    rmse = sqrt(weighted.mean(e^2, w)), mae = weighted.mean(abs(e), w),
    r_squared = 1 - sum(w * e^2) / sum(w * (y - weighted.mean(y, w))^2), nobs = sum(keep)
  )
}
weights_of <- function(case, data) if (is.null(case$weights)) rep(1, nrow(data)) else data[[case$weights]]

leave_one_out <- function(m) with(parts(m), {
  predicted <- sapply(seq_along(y), function(i) sum(X[i, ] * lm.wfit(X[-i, , drop = FALSE], y[-i], w[-i])$coefficients))
  response <- model.response(model.frame(m))[rownames(X)]
  errors(response, predicted + response - y, w)
})

record <- function(case) {
  m <- fit(case)
  betas <- dfbetas(m)
  held_out <- d[33:48, ]
  list(
    formula = case[[1]], options = if (length(case) > 1) case[-1] else setNames(list(), character()),
    rows = list(
      hatvalues = aligned(hatvalues(m)), rstandard = aligned(rstandard(m)), rstudent = aligned(rstudent(m)),
      cooks_distance = aligned(cooks.distance(m)), dffits = aligned(dffits(m))
    ),
    sigma = aligned(lm.influence(m)$sigma), fitted = aligned(fitted(m)), resid = aligned(resid(m)),
    dfbetas = lapply(setNames(nm = colnames(betas)), function(name) aligned(betas[, name])),
    checks = assumptions(m), loo = leave_one_out(m),
    evaluate = errors(held_out$y, predict(fit(case, d[1:32, ]), held_out), weights_of(case, held_out))
  )
}

# The strongest of some F tests, with Bonferroni's p-value.
strongest <- function(tests) {
  best <- tests[, which.min(tests[2, ])]
  test(best[1], min(best[2] * ncol(tests), 1))
}
added <- function(case, terms) strongest(sapply(terms, function(term) {
  comparison <- anova(fit(case), fit(replace(case, 1, paste(case[[1]], "+", term))))
  test(comparison$F[2], comparison$`Pr(>F)`[2])
}))
spread <- function(case, terms) {
  m <- fit(case)
  size <- sqrt(abs(rstandard(m)))
  rows <- cbind(d[names(size), ], size, fitted = fitted(m)[names(size)])
  strongest(sapply(terms, function(term) {
    s <- summary(lm(paste("size ~", term), rows))
    df <- c(s$df[1] - 1, df.residual(m) - s$df[1])
    statistic <- s$r.squared / (1 - s$r.squared) * df[2] / df[1]
    test(statistic, pf(statistic, df[1], df[2], lower.tail = FALSE))
  }))
}
patterns <- function(case, numbers, factors = NULL, more = NULL) list(
  linearity = added(case, sprintf("I(%s^2) + I(%s^3)", numbers, numbers)),
  additivity = added(case, combn(c(numbers, factors), 2, paste, collapse = ":")),
  equal_variance = spread(case, c(sprintf("poly(%s, 2)", numbers), factors, "fitted", more))
)
searched <- list(
  plain = patterns(cases$plain, c("x", "z")),
  weighted = patterns(cases$weighted, c("x", "z"), "g", "log(w)"),
  zero_weights = patterns(cases$zero_weights, c("x", "gappy"), NULL, "log(w0)"),
  dropped = patterns(cases$dropped, c("x", "gappy"), "g"),
  aliased = patterns(cases$aliased, c("x", "z"), "g", "log(w)"),
  cell_means = patterns(cases$cell_means, "x", "g")
)

# Sorted small groups, whose dummies make neighbouring residuals opposite although the errors are independent.
long <- data.frame(g = rep(1:150, each = 4), y = round(rnorm(600), 2))
long_dw <- dwtest(lm(y ~ factor(g), long), alternative = "two.sided")
wave <- data.frame(x = 1:40, y = round(sin(1:40 / 4) + rnorm(40, sd = 0.4), 2))
wave_dw <- dwtest(lm(y ~ x, wave), alternative = "two.sided", iterations = 200)

jsonlite::write_json(
  list(
    data = d, cases = lapply(cases, record),
    searched = searched,
    vif = max(vif(lm(y ~ x + z + g, d))[, 3]^2),
    long = list(data = long, test = test(long_dw$statistic, long_dw$p.value)),
    wave = list(data = wave, test = test(wave_dw$statistic, wave_dw$p.value))
  ),
  "tests/references/diagnostics.json", dataframe = "columns", auto_unbox = TRUE, digits = I(12), na = "null"
)
