# Writes the .rds files that the readers' tests open. Run from the root of the repository.
folder <- "tests/data/files/data"
frame <- data.frame(
  y = c(1.5, NA, 3.25, 4),
  n = c(1L, 2L, NA, 4L),
  dose = factor(c("low", "high", NA, "mid"), levels = c("low", "mid", "high"), ordered = TRUE),
  site = factor(c("b", "a", "b", "a"), levels = c("b", "a")),
  note = c("for\u00eat", NA, "NA", "x"),
  ok = c(TRUE, NA, FALSE, TRUE),
  day = as.Date("2024-01-31") + c(0, 1, NA, 3),
  at = as.POSIXct("2024-01-31 12:00:00", tz = "Etc/GMT-1") + c(0, 0.5, 60, NA),
  wait = as.difftime(c(1, 2, NA, 0.5), units = "hours")
)
frame$z <- scale(c(1, 2, 3, 4), scale = FALSE)
frame$pair <- matrix(1:8, 4)
frame$items <- list(1, 2:3, "a", NULL)
frame$answer <- structure(c(2, 1, 2, NA), labels = c(yes = 1, no = 2), class = c("haven_labelled", "vctrs_vctr", "double"))
class(frame) <- c("tbl_df", "tbl", "data.frame")
saveRDS(frame, file.path(folder, "frame.rds"))
saveRDS(1:3, file.path(folder, "vector.rds"))

# Columns that R stores in a compact or unusual form.
odd <- data.frame(
  falling = 4:1,
  spelt = as.character(c(0.1 + 0.2, 1e5, NA, 1 / 3)),
  counted = as.character(c(1L, NA, 100000L, -3L)),
  kept = addNA(factor(c("a", NA, "b", "a"))),
  twice = 1:4,
  twice = c(5, 6, 7, 8),
  check.names = FALSE
)
saveRDS(odd, file.path(folder, "odd.rds"))
one <- data.frame(x = c(1, 2), g = factor(c("b", "a")))
other <- data.frame(z = 1)
save(one, folder, file = file.path(folder, "one.RData"))
save(one, other, file = file.path(folder, "two.RData"))

named <- data.frame(x = 1:4, y = c(2, 1, 4, 9), row.names = c("ash", "elm", "fir", "oak"))
saveRDS(named, file.path(folder, "named.rds"))
