# Records what a table of regressions shows, from R, sandwich, lmtest and fixest, and the analysis of the manual's trial.
suppressMessages({library(sandwich); library(lmtest); library(fixest); library(emmeans); library(jsonlite)})

set.seed(16)
n <- 90
d <- data.frame(
  x = round(rnorm(n, 5), 2), z = round(rnorm(n), 2), g = sample(c("p", "q", "r"), n, TRUE, c(4, 2, 1)),
  w = round(runif(n, 0.2, 3), 2), site = rep(1:15, 6), year = rep(2020:2025, each = 15)
)
d$y <- round(20 + 0.8 * d$x + 0.4 * d$z + 0.7 * (d$g == "q") + d$site / 8 + rnorm(n), 2)
d$twice <- 2 * d$x
d$gappy <- replace(round(rnorm(n), 2), c(3, 17, 40, 41), NA)

case <- function(formula, options, tests, intervals, statistics) {
  list(
    formula = formula, options = options, term = I(rownames(tests)), estimate = I(unname(tests[, 1])),
    std_error = I(unname(tests[, 2])), p_value = I(unname(tests[, 4])), conf_low = I(unname(intervals[, 1])),
    conf_high = I(unname(intervals[, 2])), statistics = statistics
  )
}
plain <- function(formula, options = structure(list(), names = character())) {
  call <- call("lm", as.formula(formula), data = quote(d))
  for (name in intersect(names(options), c("weights", "subset", "offset"))) call[[name]] <- str2lang(options[[name]])
  m <- eval(call, globalenv())
  v <- if (!is.null(options$cluster)) vcovCL(m, ~site, "HC1") else if (!is.null(options$se)) vcovHC(m, options$se) else vcov(m, complete = FALSE)
  tests <- coeftest(m, v, df = if (is.null(options$cluster)) df.residual(m) else 14)
  s <- summary(m)
  case(formula, options, tests, confint(tests, level = 0.9), list(
    nobs = nobs(m), r_squared = s$r.squared, adj_r_squared = s$adj.r.squared, sigma = s$sigma, aic = AIC(m)
  ))
}
absorbed <- function(formula) {
  m <- feols(as.formula(formula), d, cluster = ~site, fixef.tol = 1e-11)
  case(formula, list(cluster = "site"), as.matrix(coeftable(m)), confint(m, level = 0.9), list(
    nobs = nobs(m), r_squared = unname(r2(m, "r2")), within_r_squared = unname(r2(m, "wr2"))
  ))
}

trial <- expand.grid(block = c("I", "II", "III", "IV"), water = c("dry", "wet"), variety = c("A", "B", "C"))
trial$biomass <- c(11, 14, 10, 13, 19, 26, 20, 22, 13, 15, 13, 12, 31, 38, 27, 36, 18, 24, 17, 22, 30, 41, 33, 35)
m <- lm(log(biomass) ~ block + variety * water, trial)
means <- summary(emmeans(m, ~ variety | water), type = "response")

write_json(list(
  data = d,
  plain = list(
    plain("y ~ x + g"), plain("log(y) ~ x + z + gappy", list(se = "HC3")),
    plain("y ~ x + twice + z", list(weights = "w", subset = "year > 2020")), plain("y ~ x * g", list(cluster = "site")),
    plain("y ~ 0 + z + g")
  ),
  absorbed = list(absorbed("y ~ x + z | site"), absorbed("y ~ x + z | site + year")),
  trial = list(f = anova(m)$F[1:4], mean = means$response, low = means$lower.CL)
), "tests/references/tables.json", dataframe = "columns", auto_unbox = TRUE, digits = NA, na = "null")
