# Times one R contender as worker.py does a Python one. Arguments: the data's folder and a JSON file of code.
arguments <- commandArgs(TRUE)
code <- jsonlite::fromJSON(arguments[2])
for (package in code$packages) suppressMessages(library(package, character.only = TRUE))
if ("fixest" %in% code$packages) {
  setFixest_nthreads(parallel::detectCores())
  setFixest_notes(FALSE)
}

d <- list()
for (path in list.files(arguments[1], full.names = TRUE)) {
  kind <- tools::file_ext(path)
  values <- if (kind == "double") readBin(path, "double", file.size(path) / 8) else readBin(path, "integer", file.size(path) / 4)
  if (kind == "text") values <- factor(values, labels = sprintf("level%04d", 0:max(values)))
  d[[tools::file_path_sans_ext(basename(path))]] <- values
}
d <- list2DF(d)

eval(str2lang(code$prepare))
run <- str2lang(code$run)
timed <- function() {
  start <- Sys.time()
  result <<- eval(run, globalenv())
  as.numeric(Sys.time() - start, units = "secs")
}

invisible(gc())
cat("ready\n")
Sys.sleep(code$pause)
times <- timed()
cat("ran\n")
while (times[1] < code$too_slow && length(times) < code$most_repeats && sum(times[-1]) < code$seconds) {
  times <- c(times, timed())
}
answer <- I(as.numeric(eval(str2lang(code$answer))))
cat(jsonlite::toJSON(list(seconds = min(times), answer = answer), auto_unbox = TRUE, digits = NA), "\n")
