# Records ANOVA tables, selection, variance inflation and linear hypotheses from R, car, sandwich and lmtest.
suppressMessages({library(car); library(sandwich); library(lmtest); library(jsonlite); library(splines)})
options(useFancyQuotes = FALSE, width = 10000, warn = -1)

set.seed(4)
n <- 64
d <- data.frame(
  x = round(rnorm(n, 5), 2), z = round(rnorm(n), 2), u = round(runif(n, 1, 9), 2), v = round(rnorm(n), 2),
  a = sample(c("p", "q", "r"), n, TRUE, c(3, 2, 2)), b = sample(c("hi", "lo"), n, TRUE),
  c = sample(c("A", "B", "C"), n, TRUE), w = round(runif(n, 0.2, 3), 2), site = rep(1:16, 4)
)
d$y <- round(2 + 0.8 * d$x + d$z * (d$a == "q") * 1.5 + (d$b == "lo") + 0.05 * d$u^2 + rnorm(n) * (0.5 + d$u / 8), 2)
d$twice <- 2 * d$x
d$e <- ifelse(d$a == "r" & d$c == "B", "A", d$c)  # with a, it leaves a cell empty
d$gappy <- replace(round(rnorm(n), 2), c(3, 17, 40, 41), NA)
d$w0 <- replace(d$w, c(5, 6, 50), 0)

fit <- function(formula, options = list(), sum_coded = FALSE) {
  call <- call("lm", as.formula(formula), data = quote(d))
  for (name in intersect(names(options), c("weights", "subset", "offset"))) call[[name]] <- str2lang(options[[name]])
  if (sum_coded) {
    old <- options(contrasts = c("contr.sum", "contr.poly"))
    on.exit(options(old))
  }
  eval(call, globalenv())
}
covariance <- function(options) {
  if (!is.null(options$cluster)) return(function(m) vcovCL(m, cluster = ~site, type = "HC1"))
  if (!is.null(options$se)) function(m) vcovHC(m, type = options$se)
}
denominator <- function(m, options) if (is.null(options$cluster)) df.residual(m) else 15
printed <- function(x) paste(capture.output(print(x)), collapse = "\n")
headers <- c(
  Df = "df", "Sum Sq" = "sumsq", "Sum of Sq" = "sumsq", "Mean Sq" = "meansq", RSS = "rss", AIC = "aic",
  Res.Df = "df_residual", F = "statistic", "F value" = "statistic", "F values" = "statistic", "Pr(>F)" = "p_value"
)
columns <- function(table, terms = TRUE) {
  table <- as.data.frame(table)
  c(if (terms) list(term = I(rownames(table))), setNames(lapply(table, I), headers[names(table)]))
}
# A Wald table, with p-values on the degrees of freedom that clustering leaves.
wald <- function(table, df, terms = TRUE) {
  found <- columns(table, terms)
  found$p_value <- I(pf(found$statistic, abs(found$df), df, lower.tail = FALSE))
  found
}
without_intercept <- function(table) {
  structure(table[rownames(table) != "(Intercept)", ], heading = attr(table, "heading"))
}

cases <- list()
record <- function(kind, formula, options, ...) {
  case <- list(formula = formula, options = if (length(options)) options else setNames(list(), character()), ...)
  cases[[kind]] <<- c(cases[[kind]], list(case))
}
plain <- list()
weighted <- list(weights = "w")
robust <- list(list(se = "HC3"), list(se = "HC1", weights = "w"), list(cluster = "site"))

full_rank <- c(
  "y ~ a * b + x", "y ~ x * a * b", "y ~ x * z + poly(u, 2) * b", "y ~ a / x + gappy + offset(z)", "y ~ 0 + a + b + x",
  "y ~ 0 + a * b", "y ~ x + I(x^2) + ns(u, 3) + c", "y ~ a + a:b + z", "y ~ x * z + x:a + x:z:a", "y ~ 0 + x + z"
)
deficient <- c("y ~ a * e + x", "y ~ x + twice + a", "y ~ a * e * z", "y ~ x * b + twice")
for (formula in c(full_rank, deficient)) for (options in list(plain, weighted)) {
  m <- fit(formula, options)
  text <- function(table) if (!length(options)) printed(table)
  aliased <- formula %in% deficient
  record("anova", formula, options, type = 1, table = columns(anova(m)), text = text(anova(m)))
  two <- suppressMessages(Anova(m))
  record("anova", formula, options, type = 2, table = columns(two), text = text(two))
  summed <- fit(formula, options, sum_coded = TRUE)
  if (aliased) {
    # car's result depends on which columns happen to be aliased, so these are comparisons of models.
    three <- columns(drop1(summed, ~., test = "F")[-1, c("Df", "F value", "Pr(>F)")])
    record("aliased_type_3", formula, options, table = three)
  } else {
    three <- without_intercept(Anova(summed, type = 3))
    record("anova", formula, options, type = 3, table = columns(three), text = text(three))
    inflation <- suppressMessages(vif(m))
    gvif <- if (is.matrix(inflation)) inflation else cbind(inflation, 1, sqrt(inflation))
    table <- list(term = rownames(gvif), gvif = gvif[, 1], df = gvif[, 2], gvif_adjusted = gvif[, 3])
    record("vif", formula, options, table = table, text = text(inflation))
  }
  dropped <- drop1(m, test = "F")
  record("drop1", formula, options, table = columns(dropped), text = text(dropped))
}
m <- fit("y ~ x * a + z")
record("drop1", "y ~ x * a + z", plain, scope = "~ z + a", table = columns(drop1(m, ~ z + a, test = "F")))
record("drop1", "y ~ x * a + z", plain, criterion = "BIC", table = columns(drop1(m, k = log(n), test = "F")))

for (formula in full_rank[c(1, 3, 4, 5)]) for (options in robust) {
  m <- fit(formula, options)
  V <- covariance(options)
  df <- denominator(m, options)
  two <- suppressMessages(Anova(m, vcov. = V(m)))
  record("anova", formula, options, type = 2, table = wald(two, df), text = if (identical(options, robust[[1]])) printed(two))
  summed <- fit(formula, options, sum_coded = TRUE)
  three <- without_intercept(suppressMessages(Anova(summed, type = 3, vcov. = V(summed))))
  record("anova", formula, options, type = 3, table = wald(three, df))
  # A sequential hypothesis says that the term's rows of R, times the coefficients, are zero.
  statistic <- function(rows, term) linearHypothesis(m, rows[m$assign == term, , drop = FALSE], vcov. = V(m))$F[2]
  labels <- labels(terms(m))
  sequential <- c(sapply(seq_along(labels), statistic, rows = qr.R(m$qr)), NA)
  record("anova", formula, options, type = 1, table = list(statistic = sequential))
  last <- sapply(match(drop.scope(m), labels), statistic, rows = diag(m$rank))
  record("drop1", formula, options, table = list(statistic = c(NA, last), aic = drop1(m)$AIC))
}

for (case in list(
  c("y ~ 1", "~ x + z + a + poly(u, 2)"), c("y ~ x + a + b", "~ .^2 + z"), c("y ~ x", "~ . + twice + a + I(x^2)"),
  c("y ~ 0 + x", "~ . + a + z"), c("y ~ a + e + offset(z)", "~ . + a:e + x"), c("y ~ x + twice", "~ . + a + z"),
  c("y ~ x + gappy", "~ . + a")
)) for (options in list(plain, weighted)) {
  added <- add1(fit(case[1], options), as.formula(case[2]), test = "F")
  record("add1", case[1], options, scope = case[2], table = columns(added), text = printed(added))
}
for (options in robust) {
  statistic <- function(term) {
    waldtest(fit("y ~ x + a", options), fit(paste("y ~ x + a +", term), options), vcov = covariance(options))$F[2]
  }
  table <- list(statistic = c(NA, unname(sapply(c("z", "c", "x:a"), statistic))))
  record("add1", "y ~ x + a", options, scope = "~ . + z + c + x:a", table = table)
}

searches <- list(
  list("y ~ x + z + u + v + a + b + c"), list("y ~ (x + z + a + b)^2"), list("y ~ x * z * a", criterion = "BIC"),
  list("y ~ x + twice + v + a * e"), list("y ~ 0 + c + b + x + v"), list("y ~ v + poly(u, 3) + c * x + offset(z)"),
  list("y ~ 1", scope = "~ (x + z + a + b + u)^2", direction = "forward"),
  list("y ~ v + c", scope = "~ . + x + twice + z * a + b + u + I(u^2)"),
  list("y ~ v + c + x", scope = list(lower = "~ v", upper = "~ .^2 + u + b"), criterion = "BIC"),
  list("y ~ v * c + x + z", scope = list(lower = "~ c")), list("y ~ (v + x + b + u)^2", direction = "both"),
  list("y ~ 0 + x", scope = "~ . + b + u + v"), list("y ~ v + I(v^2) + u + I(u^2) + x"),
  list("y ~ v + c", scope = "~ . + x", direction = "backward"), list("y ~ c + b:c + v:b + x")
)
for (search in searches) for (options in list(plain, list(weights = "w", subset = "u > 1.5"))) {
  m <- fit(search[[1]], options)
  arguments <- search[-1]
  given <- list(m, k = if (is.null(arguments$criterion)) 2 else log(nobs(m)))
  given$direction <- arguments$direction
  if (!is.null(arguments$scope)) {
    given$scope <- if (is.list(arguments$scope)) lapply(arguments$scope, as.formula) else as.formula(arguments$scope)
  }
  trace <- capture.output(chosen <- do.call(step, given))
  estimates <- coef(summary(chosen))[, 2][names(coef(chosen))]
  record(
    "step", search[[1]], options, arguments = if (length(arguments)) arguments,
    table = list(term = I(names(coef(chosen))), estimate = I(coef(chosen)), std_error = I(estimates)),
    trace = if (!length(options) && is.null(arguments$criterion)) paste(trace, collapse = "\n")
  )
}

sequences <- list(
  c("y ~ x", "y ~ x + a", "y ~ x * a + b"), c("y ~ x * a", "y ~ a", "y ~ a", "y ~ 1"), c("y ~ 0 + b", "y ~ a * b"),
  c("y ~ 0", "y ~ 0 + x", "y ~ x"), c("y ~ a:x", "y ~ a * x"), c("y ~ x + twice", "y ~ twice + x + a * e"),
  c("y ~ u", "y ~ poly(u, 2)", "y ~ bs(u, df = 5)"), c("y ~ I(x + z)", "y ~ x + z"), c("y ~ offset(x)", "y ~ x + b"),
  c("y ~ I(a == \"q\")", "y ~ a"), c("y ~ x + gappy - gappy", "y ~ x + gappy")
)
for (formulas in sequences) for (options in list(plain, list(weights = "w0"))) {
  table <- do.call(anova, lapply(formulas, fit, options))
  record("nested", formulas, options, table = columns(table, FALSE), text = if (!length(options)) printed(table))
}
for (formulas in list(sequences[[1]], rev(sequences[[1]]))) for (options in robust) {
  table <- do.call(waldtest, c(lapply(formulas, fit, options), vcov = covariance(options)))
  found <- if (is.null(options$cluster)) columns(table, FALSE) else wald(table, 15, FALSE)
  record("nested", formulas, options, table = found, text = if (is.null(options$cluster)) printed(table))
}

formula <- "y ~ x * a + poly(u, 2) + offset(z)"
hypotheses <- list(
  list("aq = ar", c(aq = 1, ar = -1, 0)), list("(Intercept) + 5*x = 6", c("(Intercept)" = 1, x = 5, 6)),
  list("poly(u, 2)1 / 2 - 1 = 3 * (poly(u, 2)2 + x:aq)", c("poly(u, 2)1" = 0.5, "poly(u, 2)2" = -3, "x:aq" = -3, 1)),
  list(c("x:aq = 0", "x:ar = 0.1", "x = 1"), c("x:aq" = 1, 0), c("x:ar" = 1, 0.1), c(x = 1, 1))
)
record_test <- function(formula, options, hypothesis) {
  m <- fit(formula, options)
  names <- names(na.omit(coef(m)))
  rows <- t(sapply(hypothesis[-1], function(row) replace(row[names], is.na(row[names]), 0)))
  V <- covariance(options)
  right <- sapply(hypothesis[-1], tail, 1)
  table <- linearHypothesis(m, unname(rows), right, vcov. = if (!is.null(V)) V(m), singular.ok = TRUE)
  table <- wald(table[2, c("Df", "F")], denominator(m, options), FALSE)
  record("test", formula, options, hypothesis = hypothesis[[1]], table = table)
}
for (hypothesis in hypotheses) for (options in c(list(plain, list(weights = "w0")), robust)) {
  record_test(formula, options, hypothesis)
}
record_test("y ~ x + twice + a", weighted, hypotheses[[1]])
record_test("y ~ x + twice + a", plain, hypotheses[[2]])
record_test("y ~ 0 + a + x", plain, hypotheses[[1]])

formulas <- c("y ~ x", "y ~ x + b", "y ~ u + b + x + z", "y ~ u + b + x")
models <- lapply(formulas, fit, weighted)
aic <- sapply(models, AIC)
k <- sapply(models, function(m) attr(logLik(m), "df"))
record("compare", formulas, weighted, table = list(
  adj_r_squared = sapply(models, function(m) summary(m)$adj.r.squared), aic = aic, bic = sapply(models, BIC),
  aicc = aic + 2 * k * (k + 1) / (n - k - 1), akaike_weight = prop.table(exp((min(aic) - aic) / 2)),
  blo = sapply(models, function(m) unname(coef(m)["blo"]))
))

json <- toJSON(c(list(data = as.list(d)), cases), auto_unbox = TRUE, digits = I(13), na = "null", null = "null")
writeLines(json, "tests/references/comparing.json")
