# Records what R makes of the expressions inside a formula. Run from the repository's root, with LANG=C.UTF-8.
library(splines)
library(jsonlite)
options(useFancyQuotes = FALSE, width = 10000)
set.seed(20)

rows <- function(n, wide) {
  pick <- function(values) sample(rep_len(values, n))
  data <- data.frame(
    x = round(rnorm(n, 5, 2 * wide), 3), z = round(rnorm(n, 0, wide), 3), u = round(rexp(n) + 0.1, 3),
    k = pick(c(2L, 10L, 1L, 100000L, -3L)), big = pick(c(1e5, 2.5, 1e-4, 123456, 1 / 3)),
    zeros = pick(c(0, 0, 0, 0, 0, 1, 2, 3, 4.5, 6, 6)), ties = pick(c(0.15, 0.25, 0.35, 0.45, -1.15, 2.675, 2.5, 15, 250)),
    gap = pick(c(NA, -2, 0, 1.5, 4, 7)), l = pick(c(TRUE, FALSE, FALSE)), m = pick(c(TRUE, FALSE, NA)),
    g = pick(c("control", "Drug", "b c", "<30")), h = pick(c("p", "q", NA)), digits = pick(c("10", "2.5", "-1")),
    f = factor(pick(c("w", "v", "t")), c("w", "unused", "v", "t")),
    o = ordered(pick(c("low", "mid", "high")), c("low", "mid", "high")),
    day = as.Date("2024-02-27") + pick(0:4)
  )
  data$time <- as.POSIXct("2024-02-28", tz = "UTC") + 21600 * pick(0:5)
  data
}
data <- rows(24, 1)
new <- rows(11, 4)

expressions <- strsplit(r"(x + z - u + 1
-x^2 / +u
2^-z * x**3
x %% 2 + z %% -0.3
x %/% 0.7
gap %% 0
1 / gap
gap^0
as.numeric(k) * k
l + m
7
pi * x
log(u) + log2(u) + log10(u) + log1p(u)
log(u, 2) + log(base = 10, u) + log(u, b = 3)
log(gap)
sqrt(gap)
gap^0.5
exp(z) + abs(z) + sin(x) + cos(x) + tan(z) + sign(z)
floor(z) + ceiling(x) + trunc(z)
round(ties)
round(ties, 1)
round(ties, digits = 2)
round(ties, -1)
round(x, 20)
pmin(x, 5, gap)
pmax(gap, z, na.rm = TRUE)
offset(I(x))
x > 5
gap <= 0
gap != z
l == m
l & m
l | m
!m
m & gap
m | NA
x > 4 & !l | gap == 0
l == T & m != F
is.na(gap)
is.na(h)
g == "Drug"
h != "p"
g == "absent"
g < "c"
g >= h
f == "v"
k == "10"
digits == 10
factor(k) == 2
o < "high"
"mid" <= o
o == "mid"
ordered(k) > 2
ordered(g) <= "control"
k %in% c(2, 10)
k %in% -3:1
gap %in% c(0, NA)
h %in% c("p", "r")
f %in% "w"
factor(k) %in% 1:2
m %in% TRUE
day > "2024-02-28"
"2024-03-01" == day
day >= as.Date("2024-02-29")
day + 1 < "2024-03-01"
day > min(day)
as.Date(day) > "2024-02-28"
factor(as.Date(time))
as.numeric(day - as.Date("2024-01-01"))
time < "2024-02-28 12:00:00"
time >= "2024-02-29"
ifelse(gap > 0, log(gap), 0)
ifelse(m, x, NA)
ifelse(l, m, FALSE)
ifelse(m, "yes", "No")
ifelse(x > 5, g, h)
ifelse(l, "a", NA)
ifelse(no = 1, yes = l, z > 0)
factor(k)
factor(big)
factor(gap)
factor(round(z))
factor(g)
factor(f)
factor(m)
factor(day)
factor(o)
factor(o, ordered = FALSE)
as.factor(k %% 2)
ordered(k)
factor(g, levels = c("Drug", "control"))
factor(k, c(10, 2, 1), c("ten", "few", "few"), ordered = TRUE)
factor(l, labels = c("no", "yes"))
factor(f, labels = "L")
ordered(h, levels = c("q", "p"))
ordered(g, labels = 1:4)
relevel(factor(k), ref = "10")
relevel(factor(g), "Drug")
relevel(f, 3)
relevel(factor(l), "TRUE")
interaction(g, h)
interaction(l, k, sep = "_")
interaction(f, o, m, drop = TRUE)
interaction(h, f, lex.order = TRUE)
as.numeric(factor(g))
as.numeric(factor(k))
as.numeric(factor(l))
as.numeric(factor(digits))
as.numeric(f)
as.numeric(factor(f))
as.numeric(o)
as.numeric(m)
as.numeric(digits)
as.numeric(as.character(factor(big)))
as.numeric(interaction(f, h))
as.numeric(interaction(f, h, drop = TRUE))
as.numeric(cut(x, 3))
as.integer(z * 3)
cut(x, c(0, 4, 6, 100))
cut(gap, c(7, -2, 0, 4))
cut(gap, c(-2, 0, 7), include.lowest = TRUE)
cut(gap, c(-2, 0, 7), right = FALSE)
cut(gap, c(-2, 0, 7), right = F, include = T)
cut(x, c(-Inf, 5, Inf), ordered_result = TRUE)
cut(x, c(0, 5, 20), c("low", "high"))
cut(x, 0:10, labels = FALSE)
cut(x, 4)
cut(gap, breaks = 3, dig.lab = 5)
cut(k, c(-10, 1000, 1001, 200000))
cut(x * 0 + 5, 3)
cut(x, seq(0, 12, by = 2.5))
cut(x, quantile(x), include.lowest = TRUE)
cut(x, c(min(x), median(x), max(x)))
x - mean(x)
gap - mean(gap, na.rm = TRUE)
(x - median(x)) / sd(x) + var(u)
(x - min(x, z)) / max(u)
x - mean((x - mean(x))^2)
l - mean(l)
k > mean(k)
u / sum(u)
x > quantile(x, 0.9)
scale(x)
scale(gap)
scale(x, scale = FALSE)
scale(x, center = FALSE)
scale(x, 3)
scale(x, TRUE, 2)
scale(x, 1, 2)
scale(log(u))^2
scale(poly(x, 2, raw = TRUE))
poly(x, 1)
poly(x, 3)
poly(u, degree = 6)
poly(zeros, 5)
poly(x, 3, raw = TRUE)
poly(x, z, degree = 2)
poly(x, z, u, degree = 2, raw = TRUE)
poly(x, z)
poly(scale(x), 2) * 2
ns(x)
ns(x, 2)
ns(x, df = 5)
ns(x, df = 4, intercept = TRUE)
ns(x, knots = c(6, 4))
ns(x, df = 3, Boundary.knots = c(3, 7))
ns(x, knots = quantile(x, c(0.2, 0.7)))
ns(gap, 2)
ns(zeros, df = 5)
bs(x)
bs(x, df = 6)
bs(x, df = 2)
bs(x, degree = 1)
bs(x, df = 5, degree = 2, intercept = TRUE)
bs(x, knots = 4:6, Boundary.knots = c(2, 8))
bs(gap, 4)
bs(zeros, df = 8)
bs(pmax(zeros, 2), df = 4))", "\n")[[1]]

record <- function(value, n) {
  if (is.character(value)) value <- factor(value)
  if (is.factor(value)) {
    return(list(labels = as.character(value), levels = levels(droplevels(value)), ordered = unbox(is.ordered(value))))
  }
  if (is.logical(value)) return(list(labels = as.character(value), logical = unbox(TRUE)))
  if (NCOL(value) == 1) return(list(numbers = rep_len(as.numeric(value), n)))
  list(numbers = unname(t(unclass(value)[, ])), suffixes = unname(colnames(value)))
}

cases <- suppressWarnings(lapply(expressions, function(text) {
  call <- str2lang(text)
  value <- eval(call, data)
  case <- list(text = unbox(text), value = record(value, nrow(data)))
  # R freezes only an outermost call, so only those have a reference on new rows.
  frozen <- makepredictcall(value, call)
  if (grepl("^(ns|bs|poly)\\(.*\\)$|^scale\\((x|gap)(, \\w+ = FALSE)?\\)$", text)) {
    case$new <- record(eval(frozen, new), nrow(new))
  }
  case
}))

column <- function(values) {
  kind <- if (is.ordered(values)) "ordered" else switch(class(values)[1],
    numeric = "float", character = "text", factor = "categorical", Date = "date", POSIXct = "timestamp", class(values))
  labelled <- is.factor(values) || is.character(values) || is.logical(values)
  list(kind = unbox(kind), values = if (labelled) as.character(values) else as.numeric(values), levels = as.character(levels(values)))
}

ascii <- intToUtf8(c(9, 32:126), multiple = TRUE)
words <- function(alphabet, n) unique(replicate(n, paste(sample(alphabet, sample(4, 1), TRUE), collapse = "")))
others <- strsplit("éÉèêëäÄåÅæÆøØñÑçßœłšžıαΑβωЯяжБאבعب中文日本あアか한글–—’“°±×≤≥€£¥µ²½", "")[[1]]
collation <- lapply(list(
  ascii, words(ascii, 150), words(c("a", "A", "b", "B", " ", "_", "-", "1"), 150),
  c(ascii, others), words(c("e", "E", "é", "É", "è", "s", "ß", "a", "æ", " ", "-"), 150), words(c(ascii, others), 150)
), sort)

numbers <- c(6, 1e5, 110000, 123456, 1e-4, 0.0001234, 1e15, 1e15 + 2, 1234567890123456, 0.1 + 0.2, 1 / 3, -2.5, 1e-300, Inf)

writeLines(toJSON(list(
  data = lapply(data, column), new = lapply(new, column), cases = cases, collation = collation,
  spelling = list(numbers = numbers, labels = as.character(numbers))
), digits = I(17), na = "string"), "tests/references/expressions.json", useBytes = TRUE)
