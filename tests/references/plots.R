# Records what R draws: the coordinates in plot.lm's panels, lowess curves, predictions and marginal means,
# partial residuals, and car's added-variable plots.
library(jsonlite)
library(emmeans)

mites <- read.csv("src/linmod/datasets/mites.csv")
fertilizer <- read.csv("src/linmod/datasets/fertilizer.csv")
cars <- data.frame(mtcars[c("mpg", "wt", "hp", "disp", "cyl", "gear", "am")], row.names = NULL)
cars$hp[c(4, 9)] <- NA
looms <- data.frame(breaks = warpbreaks$breaks, lapply(warpbreaks[-1], as.character))
oats <- data.frame(Y = MASS::oats$Y, lapply(MASS::oats[1:3], as.character))
data <- list(oats = oats, mites = mites, fertilizer = fertilizer, cars = cars, looms = looms)

fit <- function(case) {
  options <- lapply(case$options, str2lang)
  do.call(lm, c(list(as.formula(case$formula), data[[case$data]]), options))
}
case <- function(data, formula, options = setNames(list(), character()), ...) {
  list(data = data, formula = formula, options = options, ...)
}

# The arguments of each call to one graphics routine, from the device's display list.
calls_to <- function(recorded, routine) {
  calls <- lapply(recorded[[1]], function(entry) as.list(entry[[2]]))
  lapply(Filter(function(call) identical(call[[1]]$name, routine), calls), function(call) call[-1])
}

panel <- function(model, number) {
  pdf(NULL)
  on.exit(dev.off())
  dev.control("enable")
  suppressWarnings(plot(model, which = number))
  recorded <- recordPlot()
  series <- function(types) {
    lapply(Filter(function(call) call[[2]] %in% types, calls_to(recorded, "C_plotXY")), function(call) {
      list(x = as.vector(call[[1]]$x), y = as.vector(call[[1]]$y))
    })
  }
  texts <- lapply(calls_to(recorded, "C_text"), function(call) as.character(call[[2]]))
  found <- list(points = series(c("p", "h"))[[1]], labels = Find(function(text) all(grepl("^[0-9]+$", text)) && length(text) == 3, rev(texts)))
  if (number %in% c(1, 3, 5, 6)) found$smooth <- series("l")[[1]]
  if (number == 2) found$line <- unname(unlist(calls_to(recorded, "C_abline")[[1]][1:2]))
  found
}

diagnostics <- lapply(list(
  case("mites", "abundance ~ WatrCont + SubsDens"),
  case("fertilizer", "y ~ log(x)"),
  case("cars", "log(mpg) ~ wt + hp", list(subset = "disp > 76")),
  case("cars", "mpg ~ wt + hp + offset(disp / 100)", list(weights = "(gear < 5) / disp")),
  case("cars", "mpg ~ wt + I(2 * wt) + factor(cyl) * factor(gear)")
), function(each) c(each, list(panels = lapply(1:6, panel, model = fit(each)))))

set.seed(1)
smooths <- lapply(list(
  list(x = runif(250), y = rt(250, 2)),
  list(x = rep(c(1, 2, 5), c(40, 5, 5)), y = rnorm(50)),
  list(x = c(rexp(60), 400), y = rnorm(61)),
  list(x = rep(3, 9), y = rnorm(9)),
  list(x = 1:20, y = c(rep(0, 18), 5, 0)),
  list(x = c(2, 1), y = c(1, 5)),
  list(x = c(1, 2, 4), y = c(1, 5, 2))
), function(each) {
  each <- lapply(each, round, 3)
  c(each, list(smooth = lowess(each$x, each$y)$y))
})

# Each line is predicted at the ends and the middle of its range, with the other predictors held.
line <- function(model, x, values, held = list(), weight = 1) {
  along <- if (is.numeric(values)) seq(min(values), max(values), length.out = 3) else values
  new <- data.frame(c(setNames(list(along), x), held))
  mean <- predict(model, new, interval = "confidence", level = 0.9)
  one <- predict(model, new, interval = "prediction", level = 0.9, weights = if (is.function(weight)) weight(new) else weight)
  list(x = if (is.numeric(values)) along else seq_along(along) - 1, fit = unname(mean[, 1]),
       confidence = unname(t(mean[, 2:3])), prediction = unname(t(one[, 2:3])))
}
with_lines <- function(each, lines) c(each, list(lines = lines(fit(each))))

fits <- list(
  with_lines(case("mites", "abundance ~ WatrCont + SubsDens"), function(m) {
    list(line(m, "WatrCont", mites$WatrCont, list(SubsDens = mean(mites$SubsDens))))
  }),
  with_lines(case("mites", "abundance ~ SubsDens * Topo"), function(m) {
    lapply(c("Blanket", "Hummock"), function(t) line(m, "SubsDens", mites$SubsDens[mites$Topo == t], list(Topo = t)))
  }),
  with_lines(case("mites", "abundance ~ SubsDens * WatrCont"), function(m) {
    held <- sort(mites$WatrCont)[c(8, 35, 63)]
    nearest <- held[apply(abs(outer(mites$WatrCont, held, "-")), 1, which.min)]
    lapply(held, function(w) line(m, "SubsDens", mites$SubsDens[nearest == w], list(WatrCont = w)))
  }),
  with_lines(case("cars", "log(mpg) ~ poly(wt, 2) + offset(log(disp))"), function(m) {
    list(line(m, "wt", cars$wt, list(disp = mean(cars$disp))))
  }),
  with_lines(case("cars", "mpg ~ wt", list(weights = "1 / wt")), function(m) {
    list(line(m, "wt", cars$wt, weight = function(new) 1 / new$wt))
  }),
  with_lines(case("cars", "mpg ~ wt", list(weights = "disp")), function(m) {
    list(line(m, "wt", cars$wt, weight = median(cars$disp)))
  })
)
means <- list(
  with_lines(case("cars", "mpg ~ factor(cyl)"), function(m) list(line(m, "cyl", c("4", "6", "8")))),
  with_lines(case("looms", "breaks ~ tension * wool"), function(m) {
    lapply(c("A", "B"), function(w) line(m, "tension", c("H", "L", "M"), list(wool = w)))
  })
)

# Each row's marginal mean at its own values of the shown columns, with its interval, and its residual.
marginal <- lapply(list(
  case("oats", "Y ~ B + V * N", shown = list("N", "V")),
  case("oats", "Y ~ B + V + N", list(subset = "Y > 70", weights = "1 / Y"), shown = list("V")),
  case("mites", "abundance ~ poly(WatrCont, 2) + SubsDens + Topo + Substrate", shown = list("WatrCont")),
  case("mites", "abundance ~ WatrCont * Topo + Shrub", shown = list("WatrCont", "Topo"), se = "HC3"),
  case("cars", "mpg ~ wt + hp + am + offset(disp / 100)", shown = list("wt")),
  case("cars", "mpg ~ wt * factor(am) + wt * factor(cyl) + disp", shown = list("wt", "am", "cyl"))
), function(each) {
  m <- fit(each)
  shown <- unlist(each$shown)
  rows <- data[[each$data]][names(resid(m)), ]
  covariance <- if (is.null(each$se)) vcov(m) else sandwich::vcovHC(m, each$se)
  grid <- ref_grid(m, data = rows, at = lapply(rows[shown], unique), vcov. = covariance, nesting = NULL)
  table <- suppressMessages(confint(emmeans(grid, shown), level = 0.9))
  own <- table[match(do.call(paste, rows[shown]), do.call(paste, table[shown])), ]
  c(each, list(rows = rows[shown], mean = own$emmean, low = own$lower.CL, high = own$upper.CL, residual = unname(resid(m))))
})

partial <- lapply(list(
  case("mites", "abundance ~ poly(WatrCont, 2) + log(SubsDens) + Topo"),
  case("cars", "mpg ~ wt + hp + factor(cyl)", list(weights = "1 / disp")),
  case("cars", "log(mpg) ~ wt + hp + offset(disp / 1000)")
), function(each) {
  m <- fit(each)
  terms <- predict(m, type = "terms", interval = "confidence", level = 0.9)
  by_term <- function(values) unname(t(values))
  c(each, list(residuals = by_term(resid(m, "partial")), fit = by_term(terms$fit), high = by_term(terms$upr)))
})

pdf(NULL)
added <- lapply(list(
  case("mites", "abundance ~ WatrCont * Topo + SubsDens"),
  case("cars", "mpg ~ wt + hp + factor(cyl)", list(weights = "1 / disp"))
), function(each) c(each, list(panels = unname(lapply(car::avPlots(fit(each), ask = FALSE), unname)))))

model <- lm(abundance ~ SubsDens * Topo, mites)
coefficients <- list(estimate = unname(coef(model)), interval = unname(confint(model, level = 0.9)))

write_json(
  list(data = data[c("cars", "looms", "oats")], diagnostics = diagnostics, smooths = smooths, fits = fits, means = means,
       marginal = marginal, partial = partial, added = added,
       coefficients = coefficients, correlation = cor(mites$WatrCont, mites$abundance)),
  "tests/references/plots.json", digits = I(11), dataframe = "columns", auto_unbox = TRUE, na = "null"
)
