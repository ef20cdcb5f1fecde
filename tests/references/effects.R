# Records functions of coefficients, average effects, Box-Cox, Levene's test and R's remaining per-row results.
# Run from the root of the repository.
suppressMessages({ library(splines); library(car); library(sandwich) })
set.seed(16)

n <- 60
d <- data.frame(
  x = round(rnorm(n, 2), 3), z = round(rexp(n) + 0.2, 3), g = sample(c("a", "b", "c"), n, TRUE, c(0.5, 0.3, 0.2)),
  treat = rbinom(n, 1, 0.4), w = round(runif(n, 0.3, 3), 2), site = sample(rep_len(letters[1:12], n)),
  side = sample(c("east", "west"), n, TRUE)
)
d$y <- round(with(d, (4 + 0.5 * x + log(z) / 2 + treat * (g == "b") + rnorm(n, sd = 0.2 + z / 5))^2), 3)
d$w0 <- replace(d$w, c(4, 20), 0)
d$gappy <- replace(d$z, c(2, 31), NA)
d$twice <- 2 * d$z + 1

cases <- list(
  unbalanced = list("y ~ x + treat * g + log(z)"),
  curved = list("y ~ x * g + I(x^2) + treat + x:sqrt(z)"),
  bases = list("y ~ x + poly(z, 3) * treat + ns(w, 3) + g"),
  weighted = list("y ~ x * treat + z + g", weights = "w"),
  dropped = list("y ~ x * g + gappy + treat", weights = "w0"),
  aliased = list("y ~ x * treat + z + twice + g"),
  no_intercept = list("y ~ 0 + g + x * treat"),
  offset = list("y ~ x * treat + z + g + offset(3 * log(z))"),
  robust = list("y ~ x * treat + log(z) * g", se = "HC3"),
  clustered = list("y ~ x * treat + log(z) * g", cluster = "site")
)
expressions <- c("x / treat", "100 * (exp(x / 50) - 1)", "x - 2 * treat", "sqrt(x^2 + treat^2) / log(2 + x^2)")
aligned <- function(values) unname(as.matrix(values)[match(rownames(d), rownames(as.matrix(values))), ])

# The mean change in the rows of the model matrix, and in the offset, when one column is set to other values.
average_effects <- function(m, covariance, rows, variable, groups) {
  shape <- delete.response(terms(m))
  design <- function(values) {
    frame <- model.frame(shape, replace(rows, variable, list(values)), xlev = m$xlevels)
    cbind(model.matrix(shape, frame), if (is.null(model.offset(frame))) 0 else model.offset(frame))
  }
  values <- rows[[variable]]
  changes <- if (variable %in% c("g", "treat")) {
    levels <- sort(unique(values))
    lapply(levels[-1], function(level) design(rep(level, nrow(rows))) - design(rep(levels[1], nrow(rows))))
  } else {
    across <- function(h) design(values + h) - design(values - h)
    list((8 * across(1e-4) - across(2e-4)) / 12e-4)
  }
  kept <- !is.na(coef(m))
  do.call(rbind, lapply(split(seq_len(nrow(rows)), groups), function(group) t(sapply(changes, function(change) {
    means <- colMeans(change[group, , drop = FALSE])
    gradient <- head(means, -1)[kept]
    c(sum(gradient * coef(m)[kept]) + tail(means, 1), sqrt(gradient %*% covariance %*% gradient))
  }))))
}

box_cox <- function(m, rows, w) {
  X <- model.matrix(m)[rownames(rows), ]
  profile <- function(p) {
    z <- bcPower(rows$y, p, jacobian.adjusted = TRUE)
    -nrow(rows) / 2 * log(sum(w * lm.wfit(X, z, w)$residuals^2))
  }
  best <- optimize(profile, c(-3, 3), maximum = TRUE, tol = 1e-10)
  edge <- function(p) profile(p) - best$objective + qchisq(0.95, 1) / 2
  c(best$maximum, sapply(c(-6, 6), function(far) uniroot(edge, sort(c(far, best$maximum)), tol = 1e-12)$root))
}

record <- function(case) {
  weights <- if (!is.null(case$weights)) str2lang(case$weights)
  m <- eval(bquote(lm(.(as.formula(case[[1]])), d, weights = .(weights))))
  covariance <- if (!is.null(case$se)) vcovHC(m, case$se) else
    if (!is.null(case$cluster)) vcovCL(m, d$site, type = "HC1") else vcov(m, complete = FALSE)
  residuals <- weighted.residuals(m)
  rows <- d[names(residuals), ]
  w <- if (is.null(weights)) rep(1, nrow(rows)) else rows[[case$weights]]
  variables <- setdiff(all.vars(delete.response(terms(m))), if (anyNA(coef(m))) c("z", "twice"))
  effects <- function(groups) sapply(variables, function(variable) {
    unname(average_effects(m, covariance, rows, variable, groups))
  }, simplify = FALSE)
  levene <- function(groups) unlist(leveneTest(residuals, factor(groups))[1, ], use.names = FALSE)
  measures <- influence.measures(m)
  by_term <- suppressWarnings(predict(m, type = "terms", se.fit = TRUE))
  sums <- suppressMessages(Anova(m))[["Sum Sq"]]
  list(
    formula = case[[1]], options = if (length(case) > 1) case[-1] else setNames(list(), character()),
    estimate = t(sapply(expressions, function(text) {
      unlist(deltaMethod(coef(m, complete = FALSE), text, covariance)[1:2], use.names = FALSE)
    }, USE.NAMES = FALSE)),
    effects = effects(rep(1, nrow(rows))), effects_by = effects(list(rows$treat, rows$side)),
    boxcox = if (is.null(m$offset)) box_cox(m, rows, w),
    levene = levene(rows$g), levene_by = levene(paste(rows$side, rows$treat)),
    eta = head(sums / (sums + deviance(m)), -1),
    dfbeta = aligned(dfbeta(m)), covratio = aligned(covratio(m)),
    measures = aligned(measures$infmat), flags = aligned(measures$is.inf),
    terms = aligned(by_term$fit), term_errors = aligned(by_term$se.fit), constant = attr(by_term$fit, "constant")
  )
}

path <- step(lm(y ~ x + z + w + side + g, d), ~ x * z + w + side + treat * g, trace = 0)$anova
jsonlite::write_json(
  list(
    data = d, expressions = expressions, cases = lapply(cases, record),
    alias = unclass(unname(alias(lm(y ~ x + z + twice + I(x - z / 4) + g, d))$Complete)),
    path = setNames(lapply(path, as.vector), c("step", "df", "sumsq", "df_residual", "rss", "aic"))
  ),
  "tests/references/effects.json", dataframe = "columns", digits = 12, auto_unbox = TRUE, na = "null", null = "null"
)
