data { int N; int J; vector[N] level; vector[N] hours; array[N] int patient; real dose; }
transformed data { vector[N] log_level = log(level); }
parameters { vector[3] mu; vector<lower=0>[3] tau; matrix[J, 3] b; real<lower=0> sigma; }
model {
  vector[J] ka = exp(b[:, 1]);
  vector[J] ke = exp(b[:, 2] - b[:, 3]);
  vector[J] height = dose * ka ./ (exp(b[:, 3]) .* (ka - ke));
  mu ~ normal(log([1, 3, 30]'), 0.5);
  tau ~ normal(0, 0.5);
  sigma ~ normal(0, 0.5);
  for (k in 1:3) b[:, k] ~ normal(mu[k], tau[k]);
  log_level ~ normal(log(height[patient] .* (exp(-ke[patient] .* hours) - exp(-ka[patient] .* hours))), sigma);
}
