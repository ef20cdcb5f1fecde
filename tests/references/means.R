# Records marginal means, pairs and slopes from emmeans, and robust inference from sandwich and lmtest.
# Run from the repository root: Rscript tests/references/means.R
suppressMessages({ library(emmeans); library(sandwich); library(lmtest); library(splines) })
options(warn = -1)
emm_options(msg.nesting = FALSE, msg.interaction = FALSE)
set.seed(4)

n <- 120
draw <- function(values, prob = NULL) sample(values, n, TRUE, prob)
d <- data.frame(
  a = draw(c("A", "B", "C"), c(3, 2, 2)), b = draw(c("u", "v"), c(3, 2)), k = draw(c(2, 5, 10)),
  o = draw(c("low", "mid", "high")), l = draw(c(TRUE, FALSE)), z = draw(0:1, c(2, 1)),
  x = round(runif(n, 1, 9), 2), u = round(rnorm(n), 2), e = round(runif(n, 1, 5), 2),
  w = round(runif(n, 0.3, 3), 2), w0 = draw(c(0, 1, 2, 0.5)),
  firm = draw(paste0("f", 1:15)), id = draw(c(-3, 0.5, 1:10, 1e9)), range = draw(c("0-9", "10+", "none")),
  day = as.Date("2024-01-01") + sample(0:400, n)
)
d$plot <- paste0(d$a, ifelse(d$a == "A", d$k, d$b))
d$bed <- paste0(d$plot, d$l)
d$twice <- 2 * d$x
d$gappy <- replace(d$u, sample(n, 9), NA)
d$town <- replace(d$firm, sample(n, 5), NA)
d$y <- round(20 + d$x * (1 + (d$a == "B") / 2) + 2 * (d$b == "v") + d$u * d$x / 4 + rnorm(n) * d$x / 2, 2)
hole <- '!(a == "C" & b == "v")'
corner <- '!(a == "A" & b == "u")'

fit <- function(formula, options) {
  data <- d
  for (name in names(options$ordered)) data[[name]] <- ordered(data[[name]], options$ordered[[name]])
  for (name in names(options$baseline)) data[[name]] <- relevel(factor(data[[name]]), options$baseline[[name]])
  call <- call("lm", formula = as.formula(formula), data = data)
  for (name in intersect(names(options), c("weights", "subset", "offset"))) call[[name]] <- str2lang(options[[name]])
  call$contrasts <- if (length(options$contrasts)) lapply(options$contrasts, function(each) paste0("contr.", each))
  eval(call)
}
named <- function(x) if (length(x)) x else setNames(list(), character())
columns <- function(x) lapply(x, function(each) I(unname(if (is.numeric(each)) each else as.character(each))))

tabulate <- function(grid, tests) {
  intervals <- as.data.frame(confint(grid))
  labels <- intervals[seq_len(which(names(intervals) == "SE") - 2)]
  values <- setNames(intervals[-seq_along(labels)], c("estimate", "std_error", "df", "conf_low", "conf_high"))
  if (tests) values[c("statistic", "p_value")] <- as.data.frame(test(grid))[c("t.ratio", "p.value")]
  columns(c(labels[names(labels) != "1"], values))
}
margins <- function(model, method, arguments, ...) {
  grid <- list(model, by = arguments$by, ...)
  grid$at <- arguments$at
  if (method == "slopes") {
    # The default step is a thousandth of the range, which errs in the fourth digit on a curve.
    grid$by <- NULL
    specs <- if (length(arguments$by)) arguments$by else ~1
    return(tabulate(do.call(emtrends, c(grid, list(specs = specs, var = arguments$variable, delta.var = 1e-7))), TRUE))
  }
  means <- do.call(emmeans, c(grid, list(specs = arguments$factor)))
  if (method == "pairs") tabulate(pairs(means), TRUE) else tabulate(means, FALSE)
}

cases <- list()
record <- function(methods, formula, ..., options = list()) {
  for (method in methods) {
    table <- suppressMessages(margins(fit(formula, options), method, list(...)))
    cases[[length(cases) + 1]] <<- list(
      formula = formula, options = named(options), method = method, arguments = list(...), table = table
    )
  }
}
means <- function(...) record(c("emmeans", "pairs"), ...)
slopes <- function(...) record("slopes", ...)

means("y ~ a", factor = "a")
means("y ~ a * b + x", factor = "a")
means("y ~ a * b + x", factor = "a", by = "b")
means("y ~ a * b + x", factor = c("b", "a"))
means("y ~ a * b * l", factor = "b", by = c("l", "a"))
means("y ~ a * b + l * factor(k)", factor = "l", at = list(k = c(10, 2), a = "B"))
means("y ~ a * x + b", factor = "a", by = "x", at = list(x = c(7, 2)))
means("y ~ a * poly(x, 2)", factor = "a", at = list(x = c(2, 3, 8)))
means("y ~ a + ns(x, 3)", factor = "x", at = list(x = c(2, 5.5, 8)))
means("y ~ a * log(x) + I(u^2) + scale(e)", factor = "a")
means("y ~ a * z + x", factor = "a")
means("y ~ factor(k) * z", factor = c("k", "z"))
means("y ~ a * I(x > 3)", factor = "a")
means("y ~ a * day", factor = "a")
means("y ~ range + x", factor = "range")
means("y ~ firm + x", factor = "firm")
means("y ~ 0 + a * x + b", factor = "a")
means("y ~ o * b", factor = "o", options = list(ordered = list(o = c("low", "mid", "high"))))
means("y ~ a * b", factor = "a", options = list(contrasts = list(a = "helmert", b = "sum")))
means("y ~ a + x", factor = "a", options = list(baseline = list(a = "C")))
means("y ~ a * x + b", factor = "a", options = list(weights = "w"))
means("y ~ a * x + b", factor = "a", options = list(weights = "w0"))
means("y ~ a * x + gappy", factor = "a", options = list(subset = "e > 2"))
means("y ~ a + x + offset(log(e))", factor = "a")
means("y ~ a + offset(3 * z) + z", factor = "z")
means("y ~ a + x", factor = "a", options = list(offset = "log(e)"))
means("y ~ a + x + twice", factor = "a")
means("y ~ a + x + twice", factor = "a", at = list(x = 2))
means("y ~ a:b", factor = "b")
for (subset in c(hole, corner)) {
  means("y ~ a * b + x", factor = "a", options = list(subset = subset))
  means("y ~ a * b", factor = "a", by = "b", options = list(subset = subset, weights = "w"))
  means("y ~ a * b", factor = c("a", "b"), options = list(subset = subset))
  means("y ~ a * b + o", factor = "o", options = list(subset = subset))
  means("y ~ a/b", factor = "a", options = list(subset = subset))
}
means("y ~ a/b", factor = "b")
means("y ~ a/b", factor = "b", by = "a")
means("y ~ a + a:b + x:b", factor = "b")
means("y ~ a + plot + x", factor = "a")
means("y ~ a + plot + x", factor = "plot")
means("y ~ a + plot + o", factor = "o", options = list(weights = "w"))
means("y ~ a/plot + o * a", factor = "o")
means("y ~ a + plot + bed", factor = "a")
means("y ~ a + plot:x", factor = "a")

slopes("y ~ x + a", variable = "x")
slopes("y ~ a * x + b", variable = "x", by = "a")
slopes("y ~ a * b * x", variable = "x", by = "a", options = list(weights = "w"))
slopes("y ~ a * b * x", variable = "x", by = c("a", "b"), options = list(subset = hole))
slopes("y ~ x * u", variable = "x", by = "u", at = list(u = c(-1, 0, 2)))
slopes("y ~ x * z", variable = "x", by = "z")
slopes("y ~ a/x", variable = "x", by = "a")
slopes("y ~ a * poly(x, 3)", variable = "x", by = c("x", "a"), at = list(x = c(2, 7)))
slopes("y ~ bs(x, df = 7) + a", variable = "x", by = "x", at = list(x = c(2, 4, 7)))
slopes("y ~ x + I(x^2) + I(x * u)", variable = "x")
slopes("y ~ b * log(x)", variable = "x", by = "b")
slopes("y ~ b * log(x)", variable = "log(x)", by = "b")
slopes("y ~ b * scale(x)", variable = "x", by = "b")
slopes("y ~ b * x + offset(2 * x)", variable = "x", by = "b")
slopes("y ~ a * x + plot * x", variable = "x", by = "a")
slopes("y ~ x + twice + u", variable = "u")

# Robust errors ----

robust <- list()
new <- data.frame(a = c("A", "C"), b = c("v", "u"), x = c(2, 8), twice = c(4, 16), gappy = c(0, 1), e = c(1, 3))
models <- list(
  list("y ~ x"), list("y ~ 0 + a + x"), list("y ~ a * x + b", weights = "w"), list("y ~ a * x", weights = "w0"),
  list("y ~ a + gappy + offset(log(e))"), list("y ~ x + twice + a", subset = "e > 1.5"),
  list("y ~ a * b + poly(x, 2)", contrasts = list(a = "sum"))
)
errors <- c(lapply(paste0("HC", 0:3), function(se) list(se = se)), list(list(cluster = "town"), list(cluster = "id")))
for (model in models) for (kind in errors) {
  formula <- model[[1]]
  options <- model[-1]
  # sandwich would count the rows of weight zero, which lm() does not.
  kept <- c(options$subset, if (identical(options$weights, "w0")) "w0 > 0", if (identical(kind$cluster, "town")) "!is.na(town)")
  m <- fit(formula, modifyList(options, list(subset = paste(c("x > 0", kept), collapse = " & "))))
  if (length(kind$se)) {
    covariance <- vcovHC(m, kind$se)
    df <- df.residual(m)
  } else {
    cluster <- factor(d[rownames(model.frame(m)), kind$cluster])
    covariance <- vcovCL(m, cluster = cluster, type = "HC1")
    df <- nlevels(cluster) - 1
  }
  kept <- rownames(covariance)
  tests <- coeftest(m, covariance, df)[kept, , drop = FALSE]
  tested <- setdiff(kept, "(Intercept)")
  wald <- drop(coef(m)[tested] %*% solve(covariance[tested, tested], coef(m)[tested])) / length(tested)
  right <- delete.response(terms(m))
  x <- model.matrix(right, model.frame(right, new, xlev = m$xlevels), m$contrasts)[, kept]
  se_fit <- sqrt(rowSums(x %*% covariance * x))
  fitted <- predict(m, new)
  entry <- list(
    formula = formula, options = c(options, kind), vcov = unname(covariance),
    tidy = columns(list(
      term = kept, std_error = tests[, 2], statistic = tests[, 3], p_value = tests[, 4],
      conf_low = coefci(m, vcov. = covariance, df = df)[kept, 1]
    )),
    glance = list(statistic = wald, p_value = pf(wald, length(tested), df, lower.tail = FALSE)),
    band = columns(list(se_fit = se_fit, lwr = fitted - qt(0.975, df) * se_fit, upr = fitted + qt(0.975, df) * se_fit))
  )
  if ("a" %in% all.vars(right)) {
    # The covariates are set, for their means would otherwise depend on the rows of weight zero.
    at <- list(x = 4, twice = 8)[intersect(c("x", "twice"), all.vars(right))]
    entry$at <- named(at)
    for (method in c("emmeans", "pairs")) {
      entry[[method]] <- margins(m, method, list(factor = "a", at = at), vcov. = covariance, df = df, data = d[rownames(model.frame(m)), ])
    }
  }
  robust[[length(robust) + 1]] <- entry
}

ranges <- expand.grid(q = c(0.5, 2, 3.5, 5, 7), means = c(3, 8, 50), df = c(3, 12, 200, 1e5))
ranges$tail <- ptukey(ranges$q, ranges$means, ranges$df, lower.tail = FALSE)

d$day <- as.character(d$day)
result <- list(data = d, cases = cases, new = new, robust = robust, ranges = ranges)
writeLines(jsonlite::toJSON(result, "columns", auto_unbox = TRUE, digits = I(11), na = "null"), "tests/references/means.json")
