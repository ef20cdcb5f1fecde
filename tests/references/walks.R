# Records what a student, an ecologist and an analyst should get in tests/test_walks.py.
# Run from the repository root: Rscript tests/references/walks.R
suppressMessages({ library(car); library(emmeans); library(sandwich); library(lmtest) })
dataset <- function(name) read.csv(sprintf("src/linmod/datasets/%s.csv", name), stringsAsFactors = TRUE)
columns <- function(table, ...) lapply(c(...), function(name) unname(table[, name]))
tidy <- function(table, limits) {
  c(columns(table, estimate = 1, std_error = 2, p_value = 4), columns(limits, conf_low = 1, conf_high = 2))
}
classical <- function(m) tidy(coef(summary(m)), confint(m))
intervals <- function(...) columns(predict(...), fit = "fit", lwr = "lwr", upr = "upr")

mites <- dataset("mites")
mites$Shrub <- factor(mites$Shrub, c("None", "Few", "Many"))
line <- lm(y ~ x, dataset("fertilizer"))
full <- lm(abundance ~ WatrCont + SubsDens * Topo + Shrub, mites)
reduced <- update(full, . ~ . - SubsDens:Topo - Shrub)
curved <- lm(log1p(abundance) ~ poly(WatrCont, 2) + SubsDens + Topo, mites)
cores <- data.frame(WatrCont = c(300, 500), SubsDens = 40, Topo = "Hummock", Shrub = "Few")
student <- list(
  line = classical(line), r_squared = summary(line)$r.squared,
  confidence = intervals(line, data.frame(x = 450), interval = "confidence"),
  full = classical(full), prediction = intervals(full, cores, interval = "prediction"),
  drop1 = columns(drop1(full, test = "F"), aic = "AIC", p_value = "Pr(>F)"),
  anova = columns(anova(reduced, full), rss = "RSS", p_value = "Pr(>F)"),
  curved = classical(curved), rstandard = unname(rstandard(curved)), shapiro = shapiro.test(resid(curved))$p.value
)

penguins <- dataset("penguins")
penguins$species <- relevel(penguins$species, "Gentoo")
mass <- lm(log(body_mass_g) ~ flipper_length_mm + species * sex, penguins)
means <- emmeans(mass, "species", by = "sex")
outlier <- as.integer(names(which.max(abs(rstudent(mass)))))
ecologist <- list(
  mass = classical(mass), anova = columns(Anova(mass), sumsq = "Sum Sq", statistic = "F value"),
  means = columns(summary(means), estimate = "emmean", conf_low = "lower.CL", conf_high = "upper.CL"),
  pairs = columns(summary(pairs(means)), estimate = "estimate", std_error = "SE"),
  outlier = outlier, without = classical(update(mass, subset = -outlier))
)

set.seed(9)
store <- sample(24, 240, TRUE)
sales <- data.frame(store, segment = ifelse(store <= 12, "north", "south"), treated = store %% 2, before = rpois(240, 50))
sales$spend <- round(10 + 2 * sales$treated + 0.8 * sales$before + rnorm(24)[store] + rnorm(240, sd = 3), 2)
clustered <- function(rows) {
  m <- lm(spend ~ treated + before, rows)
  v <- vcovCL(m, rows$store, type = "HC1")
  df <- length(unique(rows$store)) - 1
  tidy(coeftest(m, v, df = df), coefci(m, vcov. = v, df = df))
}
analyst <- list(
  sales = as.list(sales), overall = clustered(sales), segments = lapply(split(sales, sales$segment), clustered),
  scores = unname(predict(lm(spend ~ treated + before, sales), data.frame(treated = 0:1, before = c(45, 60))))
)

jsonlite::write_json(
  list(student = student, ecologist = ecologist, analyst = analyst), "tests/references/walks.json",
  digits = NA, auto_unbox = TRUE, na = "null"
)
