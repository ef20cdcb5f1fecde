# Records contrasts, proportional weights and back-transformed means from emmeans, and exact adjustments from mvtnorm.
# Run from the repository root: Rscript tests/references/contrasts.R
suppressMessages({ library(emmeans); library(sandwich); library(mvtnorm) })
options(warn = -1)
emm_options(msg.nesting = FALSE, msg.interaction = FALSE)
set.seed(16)

n <- 150
draw <- function(values, prob = NULL) sample(values, n, TRUE, prob)
d <- data.frame(
  a = draw(c("A", "B", "C", "D", "E"), c(5, 2, 3, 2, 4)), b = draw(c("u", "v"), c(3, 2)), z = draw(0:1, c(2, 1)),
  x = round(runif(n, 1, 9), 2), e = round(runif(n, 1, 5), 2), w = round(runif(n, 0.3, 3), 2), firm = draw(1:20)
)
d$c <- ifelse(runif(n) < 0.75, d$b, draw(c("u", "v", "w")))
d$plot <- paste0(d$a, draw(1:2, c(3, 1)))
d$twice <- 2 * d$x
d$y <- round(exp(1 + match(d$a, LETTERS) * (0.1 + d$x / 100) + (d$b == "v") / 3 + rnorm(n) * (0.2 + (d$a == "B") / 3)), 3)

named <- function(x) if (length(x)) x else setNames(list(), character())
columns <- function(x) lapply(x, function(each) I(unname(if (is.numeric(each)) each else as.character(each))))

# The chance that every |t| is below a limit, to about 1e-4.
within <- function(limit, correlation, df) {
  limits <- rep(limit, nrow(correlation))
  c(pmvt(-limits, limits, df = df, corr = correlation, algorithm = GenzBretz(4e4, abseps = 3e-5)))
}

grid_of <- function(formula, options, method, arguments) {
  call <- call("lm", formula = as.formula(formula), data = d)
  for (name in intersect(names(options), c("weights", "subset"))) call[[name]] <- str2lang(options[[name]])
  m <- eval(call)
  # emmeans reads log(y + 1) and the like from the formula, but must be told of a power.
  tran <- switch(sub(" ~.*", "", formula), "I(1/y)" = "inverse", "I(y^0.3)" = make.tran("power", 0.3), "I(y^-2)" = make.tran("power", -2))
  settings <- list(m, by = arguments$by)
  settings$at <- arguments$at
  settings$weights <- arguments$weights
  if (length(options$se)) settings$vcov. <- vcovHC(m, options$se)
  if (length(options$cluster)) settings[c("vcov.", "df")] <- list(vcovCL(m, cluster = d$firm, type = "HC1"), 19)
  slope <- c(arguments$slope, arguments$variable)
  if (method == "slopes") settings$by <- NULL
  grid <- if (length(slope)) {
    do.call(emtrends, c(settings, list(specs = if (method == "slopes") c(arguments$by, "1")[1] else arguments$factor, var = slope)))
  } else {
    do.call(emmeans, c(settings, list(specs = arguments$factor)))
  }
  if (length(tran)) update(grid, tran = tran) else grid
}

cases <- list()
record <- function(method, formula, ..., options = list()) {
  arguments <- list(...)
  grid <- suppressMessages(grid_of(formula, options, method, arguments))
  adjust <- arguments$adjust
  if (length(arguments$control)) {
    grid <- contrast(grid, "trt.vs.ctrl", ref = match(arguments$control, levels(grid)[[1]]))
    adjust <- c(adjust, "mvt")[1]
  } else if (method %in% c("pairs", "contrast")) {
    grid <- contrast(grid, if (method == "pairs") "pairwise" else arguments$contrasts)
    adjust <- c(adjust, grid@misc$adjust)[1]
  }
  exact <- identical(adjust, "mvt")
  type <- if (length(arguments$scale)) "response" else "link"
  found <- suppressMessages(as.data.frame(summary(grid, infer = TRUE, type = type, adjust = if (exact || is.null(adjust)) "none" else adjust)))
  table <- list(estimate = found[[match("SE", names(found)) - 1]], std_error = found$SE)
  table[c("conf_low", "conf_high")] <- list(pmin(found$lower.CL, found$upper.CL), pmax(found$lower.CL, found$upper.CL))
  if (method != "emmeans") table[c("statistic", "p_value")] <- found[c("t.ratio", "p.value")]
  table$contrast <- found$contrast
  if (exact) {
    for (rows in split(seq_len(nrow(found)), if (length(arguments$by)) found[[arguments$by]] else 1)) {
      rows <- rows[!is.na(found$SE[rows])]
      correlation <- cov2cor(vcov(grid[rows]))
      df <- found$df[rows[1]]
      table$p_value[rows] <- 1 - sapply(abs(found$t.ratio[rows]), within, correlation, df)
      reach <- uniroot(function(t) within(t, correlation, df) - 0.95, c(2.2, 2.8), tol = 1e-4)$root * found$SE[rows]
      table$conf_low[rows] <- table$estimate[rows] - reach
      table$conf_high[rows] <- table$estimate[rows] + reach
    }
  }
  cases[[length(cases) + 1]] <<- list(
    formula = formula, options = named(options), method = method, arguments = arguments, exact = exact,
    tukey = identical(adjust, "tukey"), table = columns(table)
  )
}

custom <- list(first = c(3, -1, -1, -1, 0), level = c(0, 0, 0, 0, 2), thirds = c(1 / 3, 1 / 3, 1 / 3, -0.5, -0.5))
hole <- '!(a == "C" & b == "v")'
fits <- list(
  list("log(y) ~ a * b + a:x + x"), list("log(y) ~ a * b + a:x + x", weights = "w"),
  list("log(y) ~ a * b + a:x + x", subset = hole), list("log(y) ~ a * b + a:x + x", se = "HC3"),
  list("log(y) ~ a * b + a:x + x", cluster = "firm")
)
for (fit in fits) {
  on <- function(method, ...) record(method, fit[[1]], ..., options = fit[-1])
  complete <- is.null(fit$subset)
  for (adjust in c("bonferroni", "holm", "sidak", "BH", "none", if (complete) c("scheffe", "hochberg", "BY"))) {
    on("pairs", factor = "a", adjust = adjust)
  }
  on("pairs", factor = "a", control = "B")
  on("pairs", factor = "a", control = "A", by = "b", adjust = "holm", scale = "response")
  on("pairs", factor = "a", scale = "response")
  on("pairs", factor = "a", slope = "x")
  on("pairs", factor = "a", weights = "proportional")
  on("emmeans", factor = "a", weights = "proportional", scale = "response")
  for (kind in list("poly", "consec", custom)) on("contrast", factor = "a", contrasts = kind)
  if (complete) on("contrast", factor = "a", contrasts = "eff", by = "b")
  if (complete) on("contrast", factor = "a", contrasts = custom, adjust = "scheffe", slope = "x")
}
record("pairs", "y ~ a", factor = "a", control = "B")
record("pairs", "y ~ a", factor = "a", control = "D", options = list(se = "HC1"))
record("pairs", "y ~ a * b", factor = "a", control = "E", by = "b", options = list(weights = "w"))
record("pairs", "y ~ a + x + twice + b", factor = "a", control = "A")
record("contrast", "y ~ a + x + offset(e)", factor = "a", contrasts = custom, adjust = "sidak")
record("contrast", "log2(y) ~ a + b", factor = "a", contrasts = "poly", scale = "response")
record("contrast", "log10(y) ~ a + b", factor = "a", contrasts = "eff", scale = "response")

proportional <- function(formula, ...) record("emmeans", formula, ..., weights = "proportional")
proportional("y ~ a + b * c", factor = "a")
proportional("y ~ a + b * z + c", factor = "a", options = list(weights = "w"))
proportional("y ~ a * z + b * z", factor = "a", by = "b")
proportional("y ~ a + b + c", factor = "a", at = list(c = c("u", "w"), a = c("A", "B")))
proportional("y ~ a + b * x", factor = "a", at = list(x = c(2, 7)))
proportional("y ~ b + a/plot", factor = "b")
record("slopes", "y ~ z * a", variable = "z", weights = "proportional")
record("slopes", "y ~ x * a * b", variable = "x", by = "b", weights = "proportional")
for (response in c("log2(y)", "log10(y)", "log1p(y)", "log(y + 2)", "sqrt(y)", "I(1/y)", "I(y^0.3)", "I(y^-2)")) {
  record("emmeans", paste(response, "~ a + x"), factor = "a", scale = "response")
}

writeLines(jsonlite::toJSON(list(data = d, cases = cases), "columns", auto_unbox = TRUE, digits = I(15), na = "null"), "tests/references/contrasts.json")
