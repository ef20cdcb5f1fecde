# Records R's printouts beside the numbers that went into them. Run from the repository root:
#   Rscript tests/references/printing.R
options(useFancyQuotes = FALSE, width = 10000, warn = -1)
set.seed(1)

printed <- function(x) paste(capture.output(print(x)), collapse = "\n")

# A vector as one string, because JSON has no infinity or NaN. Every double reads back exactly.
exact <- function(x) {
  x <- as.numeric(x)
  short <- sprintf("%.15g", x)
  paste(ifelse(is.na(x), "NaN", ifelse(as.numeric(short) == x, short, sprintf("%.17g", x))), collapse = " ")
}

# Numbers of one magnitude or of many, some with few digits, so that ties and trailing zeros occur.
some_numbers <- function(n) {
  centre <- sample(c(-6:9, 0, 0, 1, -100, 99, 15, -300, 300), 1)
  x <- signif(rnorm(n) * 10^(centre + rnorm(n, sd = sample(c(0, 0.5, 2), 1))), sample(c(1:5, 8, 12), 1))
  if (runif(1) < 0.15) x[sample(n, 1)] <- sample(c(NA, Inf, -Inf, 0), 1)
  x
}

awkward_names <- c("\u65e5\u672c\u8a9e", "fore\u0302t", "for\u00eat", "\U0001F41B", "\uff21", "a\\b", "a\nb\t",
                   "\u1112\u1161\u11ab", "\033[1m", "a\u200db", "`a b`", "soft\u00ad",
                   "\u0e19\u0e49\u0e33")

# Number formats ----

edges <- list(0, -0, 1e5, 100000.5, 99999, 99999.6, 9999.6, 999999998, 123456789012, 1e15, 1e22, 1e-4, 1e-5, 0.00001234,
              0.15, 2.5, 9.9996, -99999, 5e-324, 1.797e308, c(1, 1e5), c(-1, 1e5), c(1e-99, 1), c(9.99999e99, 1),
              c(9.9996, 0.001234), c(999.96, 0.1234), c(9999.6, 1.234), c(99996, 1.234),
              c(NA, 1), c(Inf, -Inf), NA_real_, c(0, 1e-10), c(0.1, 0.25), 1 / 3, 0.1 + 0.2)
number_case <- function(x, digits) list(values = exact(x), digits = digits, cells = I(format(x, digits = digits)))
numbers <- c(
  unlist(lapply(c(1, 4, 7), function(digits) lapply(edges, number_case, digits)), recursive = FALSE),
  replicate(250, number_case(some_numbers(sample(4, 1)), sample(c(1:7, 10), 1)), simplify = FALSE)
)

p_values <- replicate(120, simplify = FALSE, {
  p <- sample(c(signif(runif(6)^c(1, 1, 5, 10, 20, 60), sample(c(1, 2, 6), 1)), 0, 1, 1e-4, 1e-3, 2e-16, NA), sample(4, 1))
  digits <- sample(6, 1)
  list(values = exact(p), digits = digits, cells = I(format.pval(p, digits = digits)))
})

ties <- c(0.15, 0.25, 0.35, 2.675, 1.0005, 1.0015, -0.0005, 1234.5, 1e15 + 0.5, (sample(99999, 150) + 0.5) / 10^sample(0:6, 150, TRUE))
rounding <- lapply(c(1, 3, 4), function(digits) {
  list(values = exact(ties), digits = digits, round = exact(round(ties, digits)), signif = exact(signif(ties, 4)))
})
rounding <- c(rounding, lapply(c(23, 60, 104, 202), function(digits) {
  x <- runif(10, 1, 99999) * 10^-digits
  list(values = exact(x), digits = digits, round = exact(round(x, digits)), signif = exact(signif(x, 4)))
}))

# Summaries ----

some_data <- function(n = sample(c(4:9, 12, 30, 200), 1)) {
  size <- function() 10^sample(c(0, 0, 0, 0, -5:7, -100, 100), 1)
  d <- data.frame(x = rnorm(n), z = rnorm(n), g = rep_len(c("a", "b", "c"), n), w = runif(n))
  d$y <- (rnorm(1, sd = 5) + d$x * rnorm(1) + rnorm(n) * 10^sample(c(0, 0, 0, -1, -3, -8), 1)) * size()
  d$x <- d$x * min(max(size(), 1e-7), 1e7)
  d$twice <- 2 * d$x
  if (n > 6 && runif(1) < 0.3) d$y[sample(n, sample(2, 1))] <- NA
  d
}

summary_case <- function(s) {
  table <- matrix(NA_real_, length(s$aliased), 4)
  table[!s$aliased, ] <- s$coefficients
  s$call <- quote(lm(formula = y ~ .))
  f <- s$fstatistic
  few <- s$df[2] <= 5
  list(
    terms = I(as.character(names(s$aliased))), table = exact(t(table)),
    fit = exact(c(s$sigma, s$r.squared, s$adj.r.squared)), df_residual = s$df[2],
    f = exact(if (!is.null(f)) c(f, pf(f[1], f[2], f[3], lower.tail = FALSE))),
    residuals = exact(if (few) s$residuals else quantile(s$residuals)),
    rows = I(if (few) as.integer(names(s$residuals)) else integer()),
    weighted = length(unique(s$weights)) > 1, deleted = length(s$na.action), text = printed(s)
  )
}

formulas <- c(y ~ x, y ~ x, y ~ x + z, y ~ 0 + x, y ~ 1, y ~ x + twice + z, y ~ x + g)
some_model <- function() {
  d <- some_data()
  lm(sample(formulas, 1)[[1]], d, weights = if (runif(1) < 0.2) w)
}

line <- data.frame(x = 1:10, zero = 0, y = c(3, 1, 4, 1, 5, 9, 2, 6, 5, 3))
named <- data.frame(y = rnorm(26), g = factor(rep(awkward_names, 2), awkward_names))
corner_models <- list(
  lm(y ~ 0, line), lm(y ~ 0, line[1:3, ]), lm(y ~ 0 + zero, line), lm(y ~ zero, line), lm(y ~ x, line[1:2, ]),
  lm(y ~ 1, line[1, ]), lm(y ~ x + zero, line[1:2, ]), lm(zero ~ x, line), lm(zero ~ 1, line), lm(I(2 * x) ~ x, line),
  lm(I(2 * x + 1) ~ x + y, line), lm(x ~ 0 + x2, data.frame(x = c(2, 0, 0), x2 = c(1, 0, 0))),
  lm(y ~ x, line, weights = rep(2, 10)), lm(y ~ x, line, weights = rep(0:1, 5)),
  lm(y ~ x, line, weights = c(1, 2, rep(0, 8))), lm(y ~ 0 + g, named), lm(mpg ~ ., mtcars), lm(Ozone ~ ., airquality)
)

# What no small data set gives is written into a summary by hand.
altered <- function(change) {
  s <- unclass(summary(lm(y ~ x, line)))
  summary_case(structure(eval(substitute(within(s, change))), class = "summary.lm"))
}
summaries <- c(
  lapply(c(corner_models, replicate(170, some_model(), simplify = FALSE)), function(m) summary_case(summary(m))),
  lapply(c(99999L, 100000L, 1000000L, 123456789L, 999999998L, 1000000000L), function(n) {
    s <- summary(lm(y ~ x, line))
    s$df[2] <- s$fstatistic[3] <- n
    summary_case(s)
  }),
  lapply(c(0.001, 0.01, 0.05, 0.1, 0.0999999, 1e-4, 1e-300, 0, 1), function(p) {
    s <- summary(lm(y ~ x, line))
    s$coefficients[, 4] <- c(p, 0.1)
    summary_case(s)
  }),
  list(altered(fstatistic[1] <- Inf), altered(adj.r.squared <- -Inf), altered(sigma <- Inf),
       altered(coefficients[2, 2:4] <- c(0, -Inf, 0)), altered(coefficients[, 2:4] <- rep(c(Inf, 0, 1), each = 2)),
       altered(coefficients[, 1] <- c(1e-310, 1)), altered(na.action <- structure(1:100000, class = "omit")))
)

# Coefficients, matrices and data frames ----

models <- lapply(c(corner_models, replicate(30, some_model(), simplify = FALSE)), function(m) {
  m$call <- quote(lm(formula = y ~ .))
  list(names = I(as.character(names(coef(m)))), values = exact(coef(m)), model = printed(m), vector = printed(coef(m)))
})

matrix_case <- function(x) {
  x <- x[, , drop = FALSE]
  list(rows = I(as.character(rownames(x))), columns = I(as.character(colnames(x))), values = exact(t(x)), text = printed(x))
}
estimable <- Filter(df.residual, replicate(20, some_model(), simplify = FALSE))
matrices <- lapply(matrix_case, X = c(
  lapply(estimable, vcov), lapply(estimable, confint),
  list(model.matrix(y ~ poly(x, 2), line), contrasts(iris$Species), contrasts(named$g), vcov(lm(y ~ 0, line)),
       confint(lm(y ~ 0, line)), model.matrix(y ~ 0, line))
))

frames <- replicate(40, simplify = FALSE, {
  n <- sample(c(1:4, 11), 1)
  d <- data.frame(name = sample(c(awkward_names, NA), n), a = some_numbers(n), value = some_numbers(n),
                  count = sample(c(1:10, 100000L), n), flag = sample(c(TRUE, FALSE), n, TRUE),
                  day = as.Date("2024-02-26") + sample(c(0:20, NA), n))
  list(name = I(d$name), a = exact(d$a), value = exact(d$value), count = I(d$count), flag = I(d$flag),
       day = I(as.character(d$day)), text = printed(d))
})

# Analyses of variance ----

anova_case <- function(a) {
  list(rows = I(rownames(a)), columns = lapply(a, exact), heading = paste(attr(a, "heading"), collapse = "\n"),
       text = printed(a))
}
analyses_of <- function(d) {
  small <- lm(y ~ x, d)
  large <- lm(y ~ x + z + g, d)
  list(anova(large), anova(small, large), anova(large, lm(y ~ 1, d), small, lm(y ~ z, d)), drop1(large, test = "F"),
       add1(small, ~ . + z + twice, test = "F"), drop1(large),
       # car refuses a residual sum of squares that is small in absolute terms.
       tryCatch(car::Anova(large), error = function(e) anova(small)),
       tryCatch(car::linearHypothesis(large, c("x = 0", "z = 1")), error = function(e) anova(small)))
}
huge <- anova(lm(y ~ x, line))
huge$Df[2] <- 999999998L
saturated <- lm(y ~ factor(x), line)
anovas <- lapply(anova_case, X = c(
  unlist(replicate(18, analyses_of(na.omit(some_data(sample(c(9, 30, 200), 1)))), simplify = FALSE), recursive = FALSE),
  list(huge, anova(saturated), anova(lm(y ~ 1, line), saturated), anova(lm(zero ~ x, line)), anova(lm(y ~ 1, line)),
       anova(lm(I(2 * x) ~ x, line)), drop1(saturated, test = "F"), drop1(lm(y ~ 1, line), test = "F"),
       anova(lm(y ~ x, line), lm(y ~ x, line)), anova(lm(mpg ~ wt, mtcars), lm(mpg ~ qsec + am, mtcars)),
       car::Anova(lm(mpg ~ wt + hp, mtcars), white.adjust = "hc3"),
       car::linearHypothesis(lm(mpg ~ wt + hp, mtcars), "wt = 1", white.adjust = "hc3"))
))

# A case to a line keeps the file small and its changes readable.
groups <- list(numbers = numbers, p_values = p_values, rounding = rounding, summaries = summaries, models = models,
               matrices = matrices, frames = frames, anovas = anovas)
as_lines <- function(cases) paste(sapply(cases, jsonlite::toJSON, auto_unbox = TRUE, digits = NA), collapse = ",\n")
writeLines(paste0("{\n", paste0('"', names(groups), '": [\n', sapply(groups, as_lines), "\n]", collapse = ",\n"), "\n}"),
           "tests/references/printing.json")
