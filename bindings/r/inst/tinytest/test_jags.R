text <- "model {
  for (j in 1:2) { for (k in 1:3) {
    m[j, k] ~ dnorm(0, 1.0E-4)
    y[j, k] ~ dnorm(m[j, k], 100)
  } }
  for (i in 1:3) { z[i] ~ dbern(p) }
  p ~ dbeta(1, 1)
  one[1] ~ dnorm(5, 1)
}"
data <- list(y = matrix(1:6, 2), z = c(TRUE, NA, TRUE))
path <- tempfile(fileext = ".txt")
writeLines(text, path)
near <- function(x, expected, within) all(abs(x - expected) < within)
set.seed(1)

# rjags
model <- jags.model(textConnection(text), data, function(chain) list(p = chain / 4), n.chains = 2, n.adapt = 500)
update(model, 500)
samples <- coda.samples(model, c("z", "p", "m", "one"), 4000, thin = 2)
expect_equal(varnames(samples)[c(1:3, 7:9)], c("m[1,1]", "m[2,1]", "m[1,2]", "one", "p", "z[1]"))
expect_equal(mcpar(samples[[2]]), c(1002, 5000, 2))
expect_true(near(colMeans(as.matrix(samples)), c(1:6, 5, 0.75, 1, 0.75, 1), 0.06))
later <- coda.samples(model, c("p", "m[2,2:3]"), 2000)
expect_equal(varnames(later), c("m[2,2]", "m[2,3]", "p"))
expect_equal(start(later), 5001)
expect_false(any(later[[1]][, "p"] %in% as.matrix(samples)[, "p"]))
expect_warning(coda.samples(model, c("p", "absent"), 2000), "absent")

arrays <- jags.samples(model, c("m", "p"), 2000)
expect_equal(dim(arrays$m), c(2, 3, iteration = 2000, chain = 2))
expect_true(near(summary(arrays$m, mean)$stat, data$y, 0.02))
expect_equal(as.mcmc.list(arrays$m)[[2]][[7, "m[1,2]"]], arrays$m[1, 2, 7, 2])
expect_equal(dim(jags.samples(model, "m", 2000, type = "mean")$m), c(2, 3, chain = 2))
expect_message(dic <- dic.samples(model, 4000), "half the variance")
# Six normal observations with a mean each; and E -4 log p for p ~ beta(3, 1).
expect_true(near(dic$deviance, 6 * (log(2 * pi / 100) + 1) + 4 / 3, 0.25))
expect_error(load.module("wiener"), "only the modules")
expect_error(jags.model(textConnection("model { x ~ dnrom(0, 1) }"), list()), "x ~ dnrom")

# Mistakes in the data show at once, and an outcome is never dropped in silence.
mean_of <- function(data) {
  text <- "model { for (i in 1:2) { y[i] ~ dnorm(m[g[i]], 1.0E4) } m[1] ~ dnorm(0, 0.01) }"
  mean(coda.samples(jags.model(textConnection(text), data), "m", 4000)[[1]])
}
expect_true(near(mean_of(list(y = c("5", "7"), g = c(1, 1), g = c(1, 1))), 6, 0.01))
expect_error(mean_of(list(y = c("5", "seven"), g = c(1, 1))), "'seven' is not a number")
expect_error(mean_of(list(y = list(5, 7), g = c(1, 1))), "'y' is a list")
expect_error(mean_of(list(y = 1:2, g = c(1, 1), y = 3:4)), "more than once")
expect_warning(mean_of(list(yy = 1:2, g = c(1, 1))), "Unused variable \"yy\"")
expect_error(jags.model(path, list(y = data$y, z = c(0, 1, 2))), "z\\[3\\] is 2")
expect_equal(sort(variable.names(model)), c("m", "one", "p", "y", "z"))
expect_error(coef(model), "no current values")
expect_equal(jags.model(path, data, parallel.seeds("base::BaseRNG", 2), n.chains = 2)$nchain(), 2)

seeded <- function() {
  inits <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 7)
  coda.samples(jags.model(path, data, inits), "p", 4000)
}
expect_identical(seeded(), seeded())

# jagsUI
out <- jags(data, function() list(p = runif(1)), c("p", "m"), path, n.chains = 2, n.adapt = 100, n.iter = 2000)
expect_equal(dim(out$sims.list$m), c(4000, 2, 3))
expect_equal(out$mean$m, apply(out$sims.list$m, 2:3, mean))
expect_true(near(out$q97.5$m, data$y + 0.196, 0.03))
expect_equal(rownames(out$summary)[c(1, 2, 8)], c("p", "m[1,1]", "deviance"))
expect_true(near(out$Rhat$m, 1, 0.01) && out$n.eff$p > 400 && !out$overlap0$p)
expect_equal(out$DIC, mean(out$sims.list$deviance) + var(out$sims.list$deviance) / 2)
expect_equal(update(out, n.iter = 3000)$mcmc.info$n.samples, 6000)
expect_equal(class(jags.basic(data, NULL, "p", path, n.chains = 2, n.iter = 2000)), "mcmc.list")
brief <- jags(data, NULL, c("p", "m"), path, n.iter = 2000, codaOnly = "m")
expect_equal(rownames(brief$summary), c("p", "deviance"))
expect_equal(dim(brief$sims.list$m), c(6000, 2, 3))
expect_error(jags(data, NULL, "p", path, n.chians = 2), "n.chians")

# R2jags, with a model as a function and data by name
y <- c(0.2, 0.5, 1.1)
truncated <- function() {
  mu ~ dnorm(0, 1)
  for (i in 1:3) {
    y[i] ~ dnorm(mu, 1) %_% T(0, ) # nolint: T_and_F_symbol_linter, spaces_inside_linter.
  }
}
out <- jags(data = "y", parameters.to.save = "mu", model.file = truncated, n.iter = 4000)
expect_equal(dim(out$BUGSoutput$sims.array), c(1000, 3, 2))
expect_equal(dim(out$BUGSoutput$sims.list$mu), c(3000, 1))
expect_true(near(out$BUGSoutput$mean$mu, -0.3697, 0.06))
expect_equal(varnames(as.mcmc(out)), c("deviance", "mu"))
expect_stdout(print(out), "DIC")
pdf(NULL)
expect_silent(traceplot(out, varname = "mu"))
expect_silent(whiskerplot(out, "mu"))
expect_equal(pp.check(out, "mu", "deviance"), mean(out$sims.list$deviance > out$sims.list$mu))
dev.off()

# Elements that the model leaves out: jagsUI keeps their places, and R2jags drops the indices that none uses.
gaps <- "model { for (t in 2:4) { v[t] ~ dnorm(t, 1.0E4) } for (j in 2:3) { for (k in j:3) { m[j, k] <- v[k] } } }"
out <- jags(list(), NULL, c("v", "m"), textConnection(gaps), n.iter = 2000, DIC = FALSE)
expect_equal(round(out$mean$v), c(NA, 2, 3, 4))
expect_equal(round(c(out$BUGSoutput$mean$v)), c(2, 3, 4))
expect_equal(round(colMeans(out$BUGSoutput$sims.list$v)), c(2, 3, 4))
expect_equal(round(out$BUGSoutput$median$m), matrix(c(2, NA, 3, 3), 2))
expect_equal(dim(out$BUGSoutput$sims.list$m), c(3000, 2, 2))
