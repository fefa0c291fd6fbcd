data { int T; row_vector[T] y; }
parameters { ordered[2] mu; vector<lower=0>[2] sigma; vector<lower=0, upper=1>[2] stay; }
model {
  matrix[2, T] fit;
  for (k in 1:2) fit[k] = -0.5 * square((y - mu[k]) / sigma[k]) - log(sigma[k]);
  mu ~ normal(0, 3);
  sigma ~ lognormal(0, 1);
  stay ~ beta(4, 1);
  target += hmm_marginal(fit, [[stay[1], 1 - stay[1]], [1 - stay[2], stay[2]]], [0.5, 0.5]');
}
