# Records which columns lm() keeps in the designs of tests/support/rank_cases.py, which calls this script back with "-".
# Run from the repository root, with linmod installed for `python`: Rscript tests/references/rank.R
if (length(commandArgs(TRUE))) {
  for (case in jsonlite::fromJSON(readLines(file("stdin"), warn = FALSE), simplifyDataFrame = FALSE)) {
    kept <- !is.na(coef(lm(case$formula, lapply(case$data, as.numeric))))
    cat(as.integer(kept), "\n", sep = "")
  }
} else {
  stopifnot(system2("python", c("tests/support/rank_cases.py", "record"), stdout = "tests/references/rank.json") == 0)
}
