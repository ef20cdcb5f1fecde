# Records what R makes of generated models. Run from the repository root:
#   Rscript tests/references/models.R [COUNT SEED FILE]
library(splines)
options(useFancyQuotes = FALSE, width = 10000, warn = -1)
arguments <- commandArgs(TRUE)
if (!length(arguments)) arguments <- c(360, 1, "tests/references/models.json")
set.seed(as.integer(arguments[2]))

chance <- function(p) runif(1) < p
one_of <- function(...) { choices <- c(...); choices[[sample(length(choices), 1)]] }
# R breaks a long call over several lines. Here it is joined again.
printed <- function(x) {
  text <- paste(capture.output(print(x)), collapse = "\n")
  call <- regexpr("(?s)Call:.*?\n\n", text, perl = TRUE)
  regmatches(text, call) <- gsub("\n +", "", regmatches(text, call))
  text
}
named <- function(x) if (length(x)) x else setNames(list(), character())
# A vector as one string, because JSON has no infinity or NaN.
numbers <- function(x, digits = 12) paste(ifelse(is.na(x), "NaN", sprintf("%.*g", digits, x)), collapse = " ")

# Data: each case takes some rows of one pool, scales three columns and blanks a few cells ----

size <- 80
draw <- function(values) sample(rep_len(values, size))
pool <- data.frame(
  x = rnorm(size, 1), z = rexp(size) + 0.1, u = runif(size, -2, 2), k = draw(c(1, 2, 5, 10)),
  a = draw(c("control", "Drug", "placebo")), b = draw(c("no", "yes")), l = draw(c(TRUE, FALSE)),
  e = draw(c("west", "north", "east")), o = draw(c("low", "mid", "high", "top", "peak")),
  `my var` = rnorm(size), w = runif(size, 0.2, 5), w0 = draw(c(0, 0.5, 1, 1, 2, 3.7)), check.names = FALSE
)
pool$y <- with(pool, 3 + 2 * x - z + u * (b == "yes") + 2 * (a == "Drug") + rnorm(size))
# Multiples of 2^-24 are read back exactly from JSON, and are too fine to fall on the ties of a printout.
for (name in c("x", "z", "u", "my var", "w", "y")) pool[[name]] <- round(pool[[name]] * 2^24) / 2^24
declared <- list(e = c("west", "unused", "north", "east"), o = c("low", "mid", "high", "top", "peak"))

case_data <- function(rows, scales, blanks) {
  d <- pool[rows, ]
  rownames(d) <- NULL
  for (name in names(scales)) d[[name]] <- d[[name]] * scales[[name]]
  for (name in names(blanks)) d[[name]][blanks[[name]]] <- NA
  d$twice <- 2 * d$x
  d$e <- factor(d$e, declared$e)
  d$o <- ordered(d$o, declared$o)
  d
}

# Formulas ----

plain <- c("x", "x", "z", "u", "k", "`my var`")
factors <- c("a", "a", "b", "b", "l", "e", "o", "factor(k)")
functions <- c(
  "I(x^2)", "I(x^3)", "I(x * z)", "I(1/z)", "I(u + k)", "I(k%%3)", "I(k%/%2)", "I(u ** 2)", "I(-u)", "twice",
  "log(z)", "log(z, 3)", "log2(z)", "log10(z)", "log1p(k)", "exp(u)", "sqrt(z)", "abs(x)", "sin(u)", "cos(2 * u)",
  "round(u, 1)", "floor(u)", "ceiling(u)", "pmin(u, 0.5)", "pmax(u, 0)", "ifelse(u > 0, x, 0)", "as.numeric(l)",
  "I(u > 0)", "I(u > -1 & !l)", "I(k == 1 | l)", "I(k %in% c(1, 5))", "is.na(`my var`)", 'ifelse(u > 0, "up", "down")',
  "as.factor(k)", "ordered(k)", 'relevel(factor(a), "placebo")', 'relevel(e, ref = "east")', "interaction(b, l)",
  "cut(u, c(-2, -0.5, 0.7, 2))", "factor(k, levels = c(10, 5, 2, 1))",
  "scale(x)", "scale(z, scale = FALSE)", "poly(u, 1)", "poly(u, 2)", "poly(u, 3)", "poly(x, 2, raw = TRUE)",
  "ns(u, 2)", "ns(u, df = 3)", "bs(u, df = 4)", "bs(u, degree = 2, knots = 0)"
)
# R works these out anew from the data given to predict(), so their predictions are not recorded.
unfrozen <- c("I(u - mean(u))", "I(u/sd(u))", "I(u > median(u))", "I((u - min(u))/(max(u) - min(u)))", "cut(u, 3)",
              "I(scale(u)^2)")
variable <- function() one_of(list(plain, factors, functions, unfrozen)[[sample(4, 1, prob = c(10, 10, 9, 1))]])

shapes <- c(
  "A", "A + B", "A + B + C", "A * B", "A * B", "A * B + C", "A:B", "A + A:B", "B + A:B", "A:B + A", "A:B + C", "A:B:C",
  "A/B", "A/B/C", "(A + B)/C", "A + B %in% A", "B %in% A", "(A + B + C)^2", "(A + B) * C", "(A + B):C", "A * B * C",
  "A * B * C - A:B:C", "A * B - A", "A:B + A:C", "A + B + C - B", "A:B + B:C + C"
)
chosen <- c(
  "0", "-1", "1", "0 + offset(u)", "offset(u)", "I(x^2) + x", "I(x^3) + x + I(x^2)", "I(x^3) + x", "0 + x + a",
  "0 + a + x", "0 + x + I(x^2)", "0 + x:a + a", "0 + x + a:b", "0 + a:b", "0 + a + b", "0 + l + o", "x:z + x:a", "a:b",
  "x + twice + z", "twice + z + x", "I(x * z) + x + z", "x * z + I(x * z)", "a * I(x^2) + a * x", "a:x + a:I(x^2) + a",
  "x + I(x)", "k + factor(k)", "factor(k) + k", "b * l + interaction(b, l)", "u + poly(u, 2)", "a * o", "e * factor(k)",
  "0 + x + 1", "1 + x - 1", ". - twice - o - e", "poly(x, 3, raw = TRUE) * b", "x + I(0 * u)", "I(0 * u + 1) + x"
)
right_side <- function(few) {
  side <- one_of(if (few) shapes[1:10] else shapes)
  parts <- regmatches(side, gregexpr("[ABC]", side))[[1]]
  regmatches(side, gregexpr("[ABC]", side)) <- list(c(A = variable(), B = variable(), C = variable())[parts])
  if (chance(0.2)) side <- sprintf(one_of("0 + %s", "%s - 1"), side)
  if (chance(0.08)) side <- paste(side, "+", one_of("offset(u)", "offset(log(w))"))
  side
}

# Baselines and contrasts, chosen once the levels in use are known ----

some_coding <- function(frame) {
  coding <- list()
  for (name in intersect(c("a", "b", "e", "o", "l", "factor(k)"), names(frame))) {
    present <- levels(factor(frame[[name]]))
    count <- length(present)
    # A baseline is set here by changing the column, which would also change interaction(b, l).
    alone <- sum(sapply(as.list(attr(terms(frame), "variables")), function(v) name %in% all.vars(v))) == 1
    if (name %in% c("a", "b", "e") && alone && chance(0.2)) coding$baseline[[name]] <- one_of(present)
    if (count > 1 && chance(0.35)) {
      custom <- matrix(round(rnorm(count * (count - 1)), 2), count)
      coding$contrasts[[name]] <- one_of(list("treatment", "sum", "sum", "helmert", "poly", custom,
                                              custom[, seq_len(max(count - 2, 1)), drop = FALSE]))
    }
  }
  lapply(coding, as.list)
}

as_argument <- function(contrast) if (is.character(contrast)) paste0("contr.", contrast) else contrast
fit <- function(formula, d, options) {
  for (name in names(options$baseline)) d[[name]] <- relevel(factor(d[[name]]), options$baseline[[name]])
  by_row <- lapply(options[intersect(c("subset", "weights", "offset"), names(options))], str2lang)
  m <- eval(as.call(c(quote(lm), formula = str2lang(formula), data = quote(d), by_row,
                      if (length(options$contrasts)) list(contrasts = lapply(options$contrasts, as_argument)))))
  m$call$data <- m$call$contrasts <- NULL
  m
}

# Cases ----

# A matrix is checked by its products with these, so that a case stays small.
probe <- function(n) cos(seq_len(n))

record <- function(m, d, case) {
  s <- summary(m)
  s$residuals <- c(s$residuals) # without the attributes of a scaled response, which R would print
  X <- model.matrix(m)
  errors <- sqrt(diag(vcov(m)))
  correlations <- vcov(m) / outer(errors, errors)
  correlations[is.na(correlations)] <- 0
  used <- as.integer(rownames(model.frame(m)))
  case <- c(case, list(
    names = I(as.character(colnames(X))), used = numbers(c(length(used), sum(used))), rank = m$rank,
    matrix = numbers(probe(nrow(X)) %*% X), summary = printed(s), print = printed(m),
    estimates = numbers(coef(m)), errors = numbers(errors), correlations = numbers(correlations %*% probe(ncol(X))),
    lower = numbers(confint(m, level = 0.9)[, 1]),
    glance = numbers(c(s$r.squared, s$adj.r.squared, s$sigma, logLik(m), AIC(m), BIC(m), deviance(m), nobs(m)))
  ))
  # With no coefficients, R recycles the predictions to the length of the fitted data and mixes up their limits.
  if (!m$rank || any(sapply(unfrozen, grepl, case$formula, fixed = TRUE))) return(case)
  # New rows mix the numbers of one fitted row with the levels of another.
  case$levels_from <- I(used[sample(length(used), 2, TRUE)])
  case$numbers_from <- I(used[sample(length(used), 2, TRUE)])
  new <- d[case$levels_from, ]
  new[c("x", "z", "twice", "w")] <- d[case$numbers_from, c("x", "z", "twice", "w")]
  weights <- if (is.null(case$options$weights)) 1 else eval(str2lang(case$options$weights), new)
  mean <- predict(m, new, interval = "confidence", se.fit = TRUE, rankdeficient = "NA")
  single <- predict(m, new, interval = "prediction", level = 0.8, weights = weights, rankdeficient = "NA")
  # R gives a standard error even where it gives no prediction.
  errors <- ifelse(is.na(mean$fit[, 1]), NA, mean$se.fit)
  c(case, list(predictions = numbers(c(mean$fit[, 1:2], single[, 3], errors))))
}

some_case <- function(side = NULL) {
  few <- chance(0.25)
  formula <- paste(one_of(rep("y", 12), "log(abs(y))", "I(y/w)", "scale(y)"), "~", if (is.null(side)) right_side(few) else side)
  scales <- sapply(c("y", "x", "z"), simplify = FALSE, function(name) 10^one_of(rep(0, 12), -8:9, -40, 40))
  options <- list()
  if (chance(0.2)) options$subset <- one_of("u > -1", 'a != "control"', "k %in% c(2, 5, 10)", "`my var` < 1 | l", "x > 0")
  if (chance(0.3)) options$weights <- one_of("w", "w0", "w0", "1/z", "k^2")
  if (chance(0.08)) options$offset <- one_of("u", "2 * w")
  # An offset would swamp a tiny response, leaving rounding error to be fitted.
  if (!is.null(options$offset) || grepl("offset", formula)) scales$y <- 10^one_of(0:2)
  rows <- sample(size, one_of(16, 24, 40))
  blanks <- list()
  if (chance(0.3)) for (name in sample(c("y", "x", "z", "a", "l", "o", "w", "my var"), 3)) blanks[[name]] <- I(sample(8, one_of(1:2)))
  if (few) {
    spare <- one_of(0:6)
    while (df.residual(fit(formula, case_data(rows, scales, blanks), options)) > spare) rows <- rows[-length(rows)]
    blanks <- lapply(blanks, function(cells) I(cells[cells <= length(rows)]))
  }
  d <- case_data(rows, scales, blanks)
  options <- c(options, some_coding(model.frame(fit(formula, d, options))))
  case <- list(formula = formula, options = named(options), rows = I(rows), scales = lapply(scales, numbers, 17), blanks = named(blanks))
  record(fit(formula, d, options), d, case)
}

# R refuses some draws, such as a factor left with one level. Those are drawn again.
fitted_case <- function(side = NULL) {
  for (attempt in 1:50) if (!is.null(case <- tryCatch(some_case(side), error = function(e) NULL))) return(case)
  some_case(side)
}
count <- as.integer(arguments[1])
sides <- c(rep_len(chosen, count %/% 9), rep_len(paste(c(functions, unfrozen), "+ b"), count %/% 6))
cases <- c(lapply(sides, fitted_case), replicate(count - length(sides), fitted_case(), simplify = FALSE))

# A case to a line keeps the file small and its changes readable.
as_json <- function(x) jsonlite::toJSON(x, auto_unbox = TRUE, digits = I(17))
writeLines(c(
  paste0('{"pool": ', as_json(as.list(pool)), ","), paste0('"declared": ', as_json(declared), ","),
  '"cases": [', paste(sapply(cases, as_json), collapse = ",\n"), "]}"
), arguments[3])
