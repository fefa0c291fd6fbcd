# jags(), which takes the arguments and returns the fields of both jagsUI's and R2jags's.

# The two have different defaults for the burn-in and thinning, and these arguments show which is meant.
only_in_jagsui <- c(
  "n.adapt", "modules", "factories", "parallel", "n.cores", "store.data", "codaOnly", "seed", "bugs.format", "verbose"
)
only_in_r2jags <- c(
  "working.directory", "jags.seed", "refresh", "progress.bar", "digits", "RNGname", "jags.module", "quiet", "pD",
  "n.iter.pd", "checkMissing", "n.cluster", "export_obj_names", "envir"
)

jags <- function(data, inits = NULL, parameters.to.save, model.file = "model.bug", n.chains = 3, n.iter = 2000,
                 n.burnin = NULL, n.thin = NULL, DIC = TRUE, ...) {
  more <- other_arguments(list(...))
  for_jagsui <- any(names(more) %in% only_in_jagsui)
  n.burnin <- n.burnin %||% if (for_jagsui) 0 else n.iter %/% 2
  n.thin <- n.thin %||% if (for_jagsui) 1 else max(1, (n.iter - n.burnin) %/% 1000)
  if (n.burnin >= n.iter) {
    fail("n.iter counts the burn-in too, so it must be more than n.burnin; give both by name")
  }
  if (is.character(model.file) && !is.null(more$working.directory) && !file.exists(model.file)) {
    model.file <- file.path(more$working.directory, model.file)
  }
  lapply(c(more$modules, more$jags.module), load.module)
  text <- bugs_text(model.file)
  data <- bugs_data(data, text, more$envir %||% parent.frame())
  model <- new_jags_model(text, data, inits, n.chains, more$n.adapt %||% 0, more$seed %||% more$jags.seed)
  update(model, n.burnin)
  settings <- list(
    parameters = union(parameters.to.save, if (DIC) "deviance"), model.file = model.file, n.adapt = more$n.adapt %||% 0,
    n.iter = n.iter, n.burnin = n.burnin, n.thin = n.thin, store.data = isTRUE(more$store.data),
    codaOnly = more$codaOnly,
    progress.bar = if (isFALSE(more$verbose) || isTRUE(more$quiet)) "none" else more$progress.bar %||% "text"
  )
  draw_and_summarise(model, settings)
}

other_arguments <- function(more) {
  known <- c(only_in_jagsui, only_in_r2jags)
  places <- pmatch(names(more) %||% rep("", length(more)), known)
  if (anyNA(places)) {
    fail("jags() has no argument '", names(more)[is.na(places)][1], "'; after n.chains, give the arguments by name")
  }
  stats::setNames(more, known[places])
}

jags.parallel <- jags

jags.basic <- function(..., save.model = FALSE) {
  call <- match.call(jags, sys.call())
  call$save.model <- NULL
  call$verbose <- call$verbose %||% TRUE
  call[[1]] <- jags
  result <- eval(call, parent.frame())
  if (save.model) result else result$samples
}

draw_and_summarise <- function(model, settings) {
  began <- Sys.time()
  n.iter <- settings$n.iter - settings$n.burnin
  run <- monitor(model, settings$parameters, n.iter, settings$n.thin, settings$progress.bar)
  figures <- lapply(run$arrays, element_figures, summary_table(run$summary$params))
  result <- c(
    jagsui_fields(run, figures, settings, began),
    list(BUGSoutput = r2jags_fields(run, figures, settings), model = model, settings = settings),
    list(parameters.to.save = settings$parameters, model.file = settings$model.file, n.iter = settings$n.iter),
    if (settings$store.data) list(data = model$data(), inits = model$shared$inits)
  )
  structure(result, class = c("bmod_bugs", "jagsUI", "rjags"))
}

update.bmod_bugs <- function(object, parameters.to.save = NULL, n.adapt = NULL, n.iter = 1000, n.thin = NULL, ...) {
  settings <- object$settings
  if (!is.null(parameters.to.save)) {
    settings$parameters <- union(parameters.to.save, intersect("deviance", settings$parameters))
  }
  settings$n.burnin <- settings$n.iter
  settings$n.iter <- settings$n.iter + n.iter
  settings$n.thin <- n.thin %||% settings$n.thin
  draw_and_summarise(object$model, settings)
}

recompile <- function(object, ...) invisible()

quantile_levels <- c(2.5, 25, 50, 75, 97.5)

# A row for each of the array's elements. The diagnostics are the program's.
element_figures <- function(array, summary) {
  draws <- matrix(array$values, prod(array$extents[1:2]))
  described <- vapply(seq_len(ncol(draws)), function(j) {
    x <- draws[, j]
    if (anyNA(x)) {
      return(rep(NA_real_, 8))
    }
    centre <- mean(x)
    same_sign <- mean(if (centre >= 0) x >= 0 else x < 0)
    c(centre, stats::sd(x), stats::quantile(x, quantile_levels / 100, names = FALSE), same_sign)
  }, numeric(8))
  names <- element_names(array)
  rows <- match(names, rownames(summary))
  if (length(names) == 1 && is.na(rows)) {
    rows <- match(array$name, sub("\\[.*", "", rownames(summary)))
  }
  size <- round(pmin(summary$ess_bulk, summary$ess_tail, na.rm = TRUE)[rows])
  size[is.na(size) & described[2, ] %in% 0] <- 1
  figures <- cbind(t(described[1:7, , drop = FALSE]), summary$rhat[rows], size, described[3, ] * described[7, ] <= 0)
  figures <- cbind(figures, described[8, ])
  dimnames(figures) <- list(names, c("mean", "sd", paste0(quantile_levels, "%"), "Rhat", "n.eff", "overlap0", "f"))
  figures
}

# One figure of each variable, in the variable's own shape. R2jags makes even a number an array.
figure_by_variable <- function(column, arrays, figures, least_rank) {
  Map(function(array, table) {
    extents <- if (length(own_extents(array))) own_extents(array) else 1L
    structure(unname(table[, column]), dim = if (length(extents) >= least_rank) extents)
  }, arrays, figures)
}

draws_by_variable <- function(arrays, least_rank) {
  lapply(arrays, function(array) {
    extents <- c(prod(array$extents[1:2]), own_extents(array))
    structure(c(array$values), dim = if (length(extents) > 1) extents else if (least_rank > 1) c(extents, 1))
  })
}

present_rows <- function(arrays, figures) {
  tables <- Map(function(array, table) table[!seq_len(nrow(table)) %in% array$absent, , drop = FALSE], arrays, figures)
  do.call(rbind, unname(tables))
}

jagsui_fields <- function(run, figures, settings, began) {
  order <- intersect(sub("\\[.*", "", settings$parameters), names(run$arrays))
  arrays <- run$arrays[order]
  columns <- stats::setNames(nm = colnames(figures[[1]]))
  names(columns)[3:7] <- paste0("q", quantile_levels)
  by_variable <- lapply(columns, figure_by_variable, arrays, figures[order], least_rank = 2)
  by_variable$overlap0 <- lapply(by_variable$overlap0, `==`, 1)
  shape <- arrays[[1]]$extents[1:2]
  info <- c(
    list(n.chains = shape[2]), settings[c("n.adapt", "n.iter", "n.burnin", "n.thin")],
    list(n.samples = prod(shape), elapsed.mins = round(as.double(Sys.time() - began, units = "mins"), 3))
  )
  shown <- setdiff(order, settings$codaOnly)
  c(
    list(sims.list = draws_by_variable(arrays, least_rank = 1)), by_variable,
    list(
      pD = run$summary$pd, DIC = run$summary$dic, summary = present_rows(arrays[shown], figures[shown]),
      samples = split_chains(join_arrays(arrays), run$start, run$thin), modfile = settings$model.file,
      parameters = settings$parameters, mcmc.info = info, run.date = began, parallel = FALSE, bugs.format = FALSE,
      calc.DIC = "deviance" %in% order, converged = run$summary$converged
    )
  )
}

# The part of an array at the indices that some element uses, as R2jags gives it: `mu[2:n]` has n - 1 elements.
used_part <- function(array) {
  extents <- own_extents(array)
  array$cells <- seq_len(prod(extents))
  if (length(array$absent) && length(extents)) {
    places <- arrayInd(array$cells, extents)
    used <- lapply(seq_along(extents), function(d) unique(places[-array$absent, d]))
    array$cells <- which(Reduce(`&`, lapply(seq_along(extents), function(d) places[, d] %in% used[[d]])))
    array$values <- matrix(array$values, ncol = prod(extents))[, array$cells]
    array$extents <- c(array$extents[1:2], lengths(used))
  }
  array
}

r2jags_fields <- function(run, figures, settings) {
  parts <- lapply(run$arrays, used_part)
  part_figures <- Map(function(part, table) table[part$cells, , drop = FALSE], parts, figures)
  draws <- join_arrays(run$arrays)
  names(dimnames(draws)) <- NULL
  columns <- c(mean = "mean", sd = "sd", median = "50%")
  fields <- c(
    list(n.chains = dim(draws)[2]), settings[c("n.iter", "n.burnin", "n.thin")],
    list(
      n.keep = dim(draws)[1], n.sims = prod(dim(draws)[1:2]), sims.array = draws,
      sims.list = draws_by_variable(parts, least_rank = 2), sims.matrix = stack_chains(draws),
      summary = present_rows(run$arrays, figures)[, 1:9, drop = FALSE]
    ),
    lapply(columns, figure_by_variable, parts, part_figures, least_rank = 1),
    list(
      root.short = names(run$arrays), program = "bmod", model.file = settings$model.file,
      isDIC = !is.null(run$summary$dic), pD = run$summary$pd, pV = run$summary$pd, DIC = run$summary$dic,
      converged = run$summary$converged
    )
  )
  structure(fields, class = c("bmod_bugs_output", "bugs"))
}
