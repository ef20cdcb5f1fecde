# What R makes of written and generated formulas. Run from the root: Rscript tests/references/formula.R
set.seed(1)
pick <- function(x) x[[sample.int(length(x), 1)]]
one_line <- function(x) paste(trimws(deparse(x, width.cutoff = 500, backtick = TRUE, control = NULL)), collapse = " ")
labels_of <- function(t) I(attr(t, "term.labels"))

# Expressions: their text, and their shape with every operator in parentheses.

shape <- function(x) {
  if (!is.call(x)) return(one_line(x))
  paste0("[", paste(c(as.character(x[[1]]), vapply(as.list(x)[-1], shape, "")), collapse = " "), "]")
}

random_expression <- function(depth) {
  if (depth == 0) return(pick(c("a", "b.c", "`d e`", "2", ".5", "1e5", "'t'", "TRUE", "NA", "é")))
  inner <- function() random_expression(sample.int(depth, 1) - 1)
  gap <- pick(c("", " "))
  switch(pick(c(1, 1, 1, 1, 2, 2, 3, 4)),
    paste(inner(), pick(c("+", "-", "*", "/", "^", "**", ":", "%%", "%/%", "%in%", "&", "|", "==", ">=", "~")), inner(),
          sep = gap),
    paste0(pick(c("-", "+", "!")), gap, inner()),
    paste0("(", gap, inner(), ")"),
    paste0("f(", inner(), ",", gap, pick(c("", "k=")), inner(), ")"))
}

written_expressions <- c(
  "1L", "0x1F", "100000", "123456", "1200000", "1e-4", "0.001", "0.0001234", "1e15", "1e999", "5e-324", "1.", "0", "00.10",
  "123456789012345678", "0.1234567890123456789", "99999.99999999999999", "Inf", "NaN", "NA_real_", "T", "pi", "f()",
  r"("a\tb\\c\x41\101\n")", r"('a"b\'')", r"("\u00e9\u{e9}\U0001F600\u0001\u007f\u0085\u2028")", "''",
  r"(`a\`b`)", r"(`a\\b`)", "`a\"b`", "`if`", "`TRUE`", "`.1a`", "`_a`", "`1a`", "`x`", ".x", "..1", "`m²`", "体重", "आयु",
  "f(`a b`=1,'c'=2)", "`f g`(x)", "I( x*z+1 )", "log(x,\n base=2)", "a^b^c", "-a^-b:c", "a+!b+c", "a-b-c+d+e-f"
)
numbers <- sprintf("%.17g", signif(runif(80, 1, 10), sample(1:17, 80, TRUE)) * 10^sample(-18:18, 80, TRUE))
readable <- function(text) !inherits(try(str2lang(text), silent = TRUE), "try-error")
generated <- Filter(readable, unique(replicate(330, random_expression(5))))
expressions <- lapply(c(written_expressions, numbers, generated), function(text) {
  list(text = text, deparsed = one_line(str2lang(text)), shape = shape(str2lang(text)))
})

# Formulas: their terms, the coding of their factors, and their margins.

data <- expand.grid(a = factor(1:2), b = factor(1:2), c = factor(1:2))
data$x <- data$y <- 1:8
data$`z z` <- 8:1
data <- data[c("a", "y", "x", "b", "z z", "c")]

random_side <- function(depth, leaves) {
  if (depth == 0) return(pick(leaves))
  inner <- function() random_side(depth - pick(c(1, 1, min(depth, 2))), leaves)
  switch(pick(c(1, 1, 1, 1, 1, 2, 2, 3)),
    paste(inner(), pick(c("+", "+", "+", "+", "-", "*", "*", ":", ":", "/", "%in%")), inner()),
    paste0("(", inner(), " + ", inner(), ")"),
    paste0("(", inner(), " + ", inner(), ")^", pick(2:3)))
}
plain <- c("a", "b", "c", "x", "`z z`", "log(x)")
leaves <- c(rep(plain, 4), "0", "1", "-1", "offset(x)")
simplified <- function(formula) one_line(formula(terms(formula, data = data, simplify = TRUE)))

written_formulas <- c(
  "y ~ 1", "y ~ 0", "y ~ -1", "y ~ -0", "y ~ a - 0", "y ~ 0 + a + 1", "y ~ a + FALSE", "y ~ a - (b - 1)", "y ~ a - (-1)",
  "y ~ 1 * a", "y ~ a * 1", "y ~ 1 / a", "y ~ a:1", "y ~ -a + b", "y ~ +a", "y ~ a + -a", "y ~ a:b", "y ~ x:`z z` + x:a",
  "y ~ 0 + x + x:a + b:c", "y ~ 0 + a:b", "y ~ b:a + a", "y ~ (a + c) / x", "y ~ b %in% a", "y ~ .", "y ~ .^2", "y ~ . - a",
  "y ~ c + .", "log(y / x) ~ .", "y + x ~ .", "`z z` ~ .", "y ~ (a + b + c + x)^9", "y ~ a - offset(x)", "y ~ a * offset(x)",
  "y ~ offset(log(x)) + offset(x) + offset(x)", "y ~ I(x+1) + I(x + 1L)", "y ~ a:y", "y ~ . - y", "y ~ y + a",
  "y ~ y * a", "log(y) ~ y + a"
)
generated <- unique(replicate(400, paste("y ~", random_side(pick(2:3), c(leaves, ".")))))
formulas <- lapply(c(written_formulas, generated), function(text) {
  t <- terms(as.formula(text), data = data)
  variables <- vapply(as.list(attr(t, "variables"))[-1], one_line, "")
  offset <- seq_along(variables) %in% attr(t, "offset")
  matrix <- suppressWarnings(model.matrix(t, data))
  assign <- attr(matrix, "assign")
  list(
    text = text, response = variables[1], variables = I(variables[!offset][-1]), offsets = I(variables[offset]),
    terms = labels_of(t), intercept = attr(t, "intercept") == 1, simplified = simplified(as.formula(text)),
    # The first column of a term has level 2 of each factor with contrasts, and level 1 of the others.
    first_columns = I(as.character(colnames(matrix)[assign > 0 & !duplicated(assign)])), droppable = I(drop.scope(t))
  )
})

# Models within a larger one: some of its terms, and what may be added to them.

scopes <- replicate(80, simplify = FALSE, {
  upper <- terms(as.formula(paste("y ~", pick(plain), "+", random_side(2, plain), "+", pick(plain))))
  labels <- attr(upper, "term.labels")
  kept <- labels[sample.int(length(labels), sample.int(length(labels), 1))]
  model <- terms(reformulate(kept[order(lengths(strsplit(kept, ":")))], "y"))
  list(upper = one_line(formula(upper)), kept = I(kept), terms = labels_of(model), addable = I(add.scope(model, upper)))
})

written_updates <- list(
  c("y ~ a + b", "~ . - a"), c("y ~ a + b", "log(.) ~ ."), c("y ~ a + b", ". ~ .^2"), c("y ~ a", ". ~ .^2"),
  c("y ~ a - 1", ". ~ . + 1"), c("y ~ a - 1", ". ~ b - ."), c("y ~ a", ". ~ . - a - 1"), c("y ~ 1", ". ~ . + a"),
  c("y ~ b:a + a", ". ~ ."), c("y ~ a * b", "~ . - b:a"), c("y ~ a + b", ". ~ log(.)"), c("y ~ a + b", ". ~ I(. * 2)"),
  c("y ~ a + offset(x)", ". ~ . - a"), c("y ~ a + offset(x)", ". ~ . - offset(x)"), c("y ~ a + offset(x)", ". ~ b"),
  c("y ~ x", "x ~ ."), c("y ~ x", "`z z` ~ . + y")
)
for (old in c("y + x", "y - x", "y * x", "y / x", "y^2")) {
  for (new in c(". + 1", "1 + .", ". - 1", "1 - .", ". * 2", "2 * .", ". / 2", "1 / .", ".^2", "-.", "log(.)")) {
    written_updates <- c(written_updates, list(paste(c(old, new), "~", c("a", "."))))
  }
}
generated <- replicate(150, simplify = FALSE, c(
  paste("y ~", random_side(2, c(plain, plain, "0", "offset(x)"))),
  paste(pick(c("", ".", "sqrt(.)")), "~ .", pick(c("+", "+", "-", "-", "*", ":")), random_side(pick(0:1), leaves))
))
updates <- lapply(c(written_updates, generated), function(pair) {
  list(old = pair[1], new = pair[2], updated = one_line(update(as.formula(pair[1]), as.formula(pair[2]))))
})

section <- function(name, cases) {
  rows <- vapply(cases, function(case) as.character(jsonlite::toJSON(case, auto_unbox = TRUE)), "")
  paste0('"', name, '": [\n', paste(rows, collapse = ",\n"), "\n]")
}
sections <- list(columns = as.list(names(data)), expressions = expressions, formulas = formulas, scopes = scopes, updates = updates)
writeLines(c("{", paste(mapply(section, names(sections), sections), collapse = ",\n"), "}"), "tests/references/formula.json")
