# What R makes of the models in tests/saving/version_1. Run from the root of the project.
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
