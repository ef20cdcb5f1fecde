# Records MANOVA tables from R (type 1) and car (types 2 and 3), and p.adjust across the models of several responses.
suppressMessages({library(car); library(jsonlite)})

set.seed(19)
n <- 70
d <- data.frame(
  x = round(rnorm(n, 5), 2), g = sample(c("p", "q", "r"), n, TRUE, c(3, 2, 2)), h = sample(c("u", "v"), n, TRUE),
  site = sample(letters[1:6], n, TRUE), w = round(runif(n, 0.2, 3), 2), count = sample(1:3, n, TRUE)
)
shared <- rnorm(n)
d$a <- round(20 + 0.5 * d$x + (d$g == "q") + shared + rnorm(n), 2)
d$b <- round(exp(0.2 * (d$h == "v") + 0.2 * shared + rnorm(n, 0, 0.3)), 3)
d$c <- round(0.6 * (d$g == "r") * (d$h == "v") - shared + rnorm(n), 2)
d$gappy <- replace(round(d$x / 3 + rnorm(n), 2), c(3, 17, 40, 41), NA)
d$twice <- 2 * d$x
none <- structure(list(), names = character())

car_table <- function(m, type, test) {
  tests <- Anova(m, type = type, test.statistic = test)
  keep <- tests$terms != "(Intercept)"
  f <- switch(test, Pillai = car:::Pillai, Wilks = car:::Wilks, "Hotelling-Lawley" = car:::HL, Roy = car:::Roy)
  rows <- t(mapply(function(H, df) c(df, f(Re(eigen(solve(tests$SSPE, H))$values), df, tests$error.df)), tests$SSP, tests$df))
  rows <- rows[keep, , drop = FALSE]
  cbind(rows, pf(rows[, 3], rows[, 4], rows[, 5], lower.tail = FALSE))
}
cases <- list()
record <- function(formula, options = none, types = 1:3, r_formula = formula, data = d, skip = NULL) {
  call <- call("lm", as.formula(r_formula), data = data)
  for (name in intersect(names(options), c("weights", "subset"))) call[[name]] <- str2lang(options[[name]])
  old <- base::options(contrasts = c("contr.sum", "contr.poly"))
  on.exit(base::options(old))
  m <- eval(call, globalenv())
  call[[1]] <- quote(manova)
  for (type in types) for (test in c("Pillai", "Wilks", "Hotelling-Lawley", "Roy")) {
    rows <- if (type == 1) head(summary(eval(call, globalenv()), test = test)$stats, -1) else car_table(m, type, test)
    rows <- rows[!rownames(rows) %in% skip, , drop = FALSE]
    columns <- setNames(lapply(1:6, function(j) I(unname(rows[, j]))), c("df", "value", "statistic", "num_df", "den_df", "p_value"))
    table <- c(list(term = I(trimws(rownames(rows)))), columns)
    cases[[length(cases) + 1]] <<- list(formula = formula, options = options, type = type, test = test, table = table)
  }
}
record("cbind(a, log(b), c) ~ x + g * h")
record("cbind(a, gappy) ~ g * x + site", list(weights = "w"))
record("cbind(a, b, c, gappy) ~ poly(x, 2) + h", list(subset = "w > 0.5"), 2)
record("cbind(a, c) ~ x + twice + g", types = 1)
record("cbind(a, c) ~ 0 + g + x", types = 1)
record("cbind(a, gappy) ~ x + g", list(frequency = "count"), 1:2, data = d[rep(1:n, d$count), ])
record("cbind(a, c, gappy) ~ x + g | site", types = 1:2, r_formula = "cbind(a, c, gappy) ~ site + x + g", skip = "site")

p <- sapply(c("a", "b", "c", "gappy"), function(y) coef(summary(lm(reformulate(c("x", "g"), y), d)))[, 4])
adjusted <- sapply(c("BH", "holm"), function(method) c(t(apply(p, 1, p.adjust, method))), simplify = FALSE)
write_json(list(data = d, cases = cases, adjusted = adjusted), "tests/references/manova.json",
           dataframe = "columns", auto_unbox = TRUE, digits = 13, na = "null")
