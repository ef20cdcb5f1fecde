# What R makes of the models in tests/saving/version_1 and version_2. Run from the root of the project.
options(useFancyQuotes = FALSE, width = 10000)
library(splines)

bundled <- function(name) read.csv(sprintf("src/linmod/datasets/%s.csv", name), na.strings = c("", "NA"), stringsAsFactors = TRUE)
mites <- bundled("mites")
mites$Shrub <- ordered(mites$Shrub, c("None", "Few", "Many"))
penguins <- bundled("penguins")

record <- function(model, data, covariance = NULL) {
  rows <- c(1, 2, 5, round(nrow(data) * c(0.55, 0.75, 0.85, 1)))
  kept <- !is.na(coef(model))
  result <- list(
    terms = names(coef(model)),
    estimates = unname(coef(model)[kept]),
    errors = unname(sqrt(diag(if (is.null(covariance)) vcov(model, complete = FALSE) else covariance(model)))),
    aic = AIC(model),
    rows = rows - 1,
    predictions = unname(suppressWarnings(predict(model, data, interval = "confidence"))[rows, ])
  )
  if (is.null(covariance)) {
    printed <- capture.output(print(summary(model)))
    result$summary <- printed[grep("Residuals:", printed):length(printed)]
    result$sumsq <- anova(model)[["Sum Sq"]]
  }
  result
}

cases <- list(
  fertilizer = record(lm(y ~ ., bundled("fertilizer")), bundled("fertilizer")),
  mites_ordered = record(lm(abundance ~ Topo + Shrub * WatrCont, mites), mites),
  mites_doubled = record(lm(abundance ~ poly(SubsDens, 5, raw = TRUE), mites), mites),
  mites_scaled = record(lm(abundance ~ 0 + Topo + I(WatrCont * 1e120), mites), mites),
  mites_aliased = record(
    lm(abundance ~ WatrCont + I(2 * WatrCont) + polym(SubsDens, log(WatrCont), degree = 2), mites),
    mites, function(model) sandwich::vcovHC(model, "HC3")
  ),
  penguins_weighted = record(
    lm(
      log(body_mass_g) ~ ns(flipper_length_mm, 2) + bs(bill_depth_mm, df = 4) + poly(year, 2) + species + offset(year / 1000),
      penguins, weights = 1 / bill_length_mm, subset = island != "Torgersen" | year > 2007, contrasts = list(species = "contr.sum")
    ),
    penguins
  ),
  penguins_clustered = record(
    lm(
      body_mass_g ~ relevel(factor(year), "2008") + interaction(sex, bill_length_mm > 45) + scale(flipper_length_mm) +
        as.numeric(factor(species)) + cut(bill_depth_mm, c(10, 17, 25)),
      penguins
    ),
    penguins, function(model) sandwich::vcovCL(model, cluster = ~island, type = "HC1")
  )
)
jsonlite::write_json(cases, "tests/references/saving.json", digits = I(17), auto_unbox = TRUE, pretty = TRUE)

# Version 2. The columns that are added here are made in the same way by tests/saving/test_version_2.py.
mites$Shrub <- factor(mites$Shrub, ordered = FALSE)
mites$hour <- seq_len(nrow(mites)) - 1
mites$t <- as.POSIXct("2024-03-30", tz = "Europe/Paris") + 3600 * mites$hour
mites$dose <- factor(c("low", "mid", "high")[mites$hour %% 3 + 1], c("low", "mid", "high"))
mites$X <- cbind(mites$WatrCont, log(mites$WatrCont))
mites$stamp <- mites$hour^2 / 64 # linmod's has 1.7e9 added, which R would call aliased
hinge <- function(x, at) pmax(x - at, 0)
knot <- 40
penguins <- na.omit(penguins)

means <- lm(abundance ~ Shrub + SubsDens * Topo, mites, contrasts = list(Shrub = cbind(some = c(-2, 1, 1), more = c(0, -1, 1))))
counted <- lm(WatrCont ~ SubsDens + Topo, mites[rep(seq_len(nrow(mites)), mites$abundance), ])
two_ways <- function(model) {
  meat <- function(by) sandwich::vcovCL(model, cluster = by, type = "HC1", cadjust = FALSE)
  (meat(mites$hour %% 10) + meat(mites$hour %/% 10) - meat(mites$hour)) * 7 / 6
}
cases <- list(
  mites_means = c(record(means, mites), list(means = as.list(summary(emmeans::emmeans(means, "Shrub"))[c("emmean", "SE")]))),
  mites_frequency = record(counted, mites),
  mites_newey_west = record(
    lm(abundance ~ WatrCont, mites), mites, function(model) sandwich::NeweyWest(model, lag = 3, prewhite = FALSE, adjust = TRUE)
  ),
  mites_two_ways = record(lm(abundance ~ WatrCont, mites), mites, two_ways),
  mites_env = record(lm(abundance ~ X + hinge(SubsDens, knot), mites), mites),
  mites_labels_and_zone = record(lm(abundance ~ dose + I(t >= as.POSIXct("2024-03-31 12:00", tz = "Europe/Paris")), mites), mites),
  mites_rescued = record(lm(abundance ~ stamp + WatrCont, mites), mites),
  penguins_absorbed = record(lm(body_mass_g ~ flipper_length_mm + sex + species + island:factor(year), penguins), penguins)
)
jsonlite::write_json(cases, "tests/references/saving_2.json", digits = I(17), auto_unbox = TRUE, pretty = TRUE)
