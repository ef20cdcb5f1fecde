# Records fits with C(), matrix columns, and the caller's own values and functions. Run from the root of the repository.
set.seed(18)
n <- 40
d <- data.frame(x = round(rexp(n) + 0.5, 3), w = round(runif(n, 0.5, 2), 2), g = factor(sample(c("a", "b", "c", "d"), n, TRUE)))
X <- matrix(round(rnorm(3 * n), 3), n)
X[5, 2] <- NA
d$y <- round(d$x + as.integer(d$g) + X[, 1] + rnorm(n), 3)
N <- X[, 1:2]
colnames(N) <- c("left", "right")
k <- 3
breaks <- c(0, 1, 2, 20)
hinge <- function(x, at = 1) pmax(x - at, 0)
waves <- function(x) cbind(sin(x), cos(x), deparse.level = 0)
size <- function(x) ifelse(x > 1.2, "large", "small")
early <- function(g) g %in% c("a", "b")

formulas <- list(
  contrasts = c(
    "y ~ C(g, contr.sum)", "y ~ C(g, sum) * x", 'y ~ C(g, "contr.helmert")', "y ~ C(g, contr.poly)", "y ~ C(g, poly, 2)",
    "y ~ C(g, contr.treatment)", "y ~ C(g, treatment)", "y ~ C(g, base = 2)", "y ~ C(g, contr.treatment, base = 3)",
    "y ~ C(g, contr.SAS)", "y ~ C(g, SAS)", "y ~ 0 + C(g, contr.sum)", "y ~ C(g, sum, 1)", "y ~ C(g, treatment, 2)"
  ),
  matrices = c("y ~ X", "y ~ X * g", "y ~ 0 + N + x", "y ~ X + N", "y ~ I(X^2) + exp(N)", "y ~ rowSums(X)", "y ~ scale(N)"),
  env = c(
    "y ~ I(x^k)", "y ~ poly(x, k)", "y ~ cut(x, breaks)", "y ~ x + hinge(x, at = 1.5) * g", "y ~ waves(x)",
    "y ~ size(x) + early(g)", "hinge(y, k) ~ poly(hinge(x), 2)", "y ~ hinge(x, mean(x))", "y ~ hinge(hinge(x), 0.5) + offset(k * w)"
  )
)
record <- function(formula) {
  fit <- lm(as.formula(formula), d, weights = w)
  list(formula = formula, names = names(coef(fit)), estimates = unname(coef(fit)), df = I(anova(fit)$Df))
}
data <- c(lapply(d, as.vector), list(X = X))
jsonlite::write_json(
  c(list(data = data), lapply(formulas, function(each) lapply(each, record))),
  "tests/references/native.json", digits = NA, auto_unbox = TRUE, na = "null"
)
