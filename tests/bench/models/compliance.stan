data {
  int N;
  vector[N] y, x;
  array[N] int offered, took;
}
parameters {
  vector[2] alpha, delta;
  vector[3] mu;
  vector<lower=0>[3] sigma;
  real beta, effect;
}
model {
  vector[N] never = alpha[1] + delta[1] * x;
  vector[N] always = alpha[2] + delta[2] * x;
  vector[N] rest = y - beta * x;
  vector[2] complier = [mu[1], mu[1] + effect]';
  alpha ~ normal(0, 2);
  delta ~ normal(0, 1);
  mu ~ normal(0, 2);
  sigma ~ normal(0, 2);
  beta ~ normal(0, 1);
  effect ~ normal(0, 1);
  target += -sum(log1p(exp(never) + exp(always)));
  for (i in 1:N) {
    real fixed = (took[i] ? always[i] : never[i]) + normal_lpdf(rest[i] | mu[2 + took[i]], sigma[2 + took[i]]);
    target += took[i] == offered[i] ? log_sum_exp(fixed, normal_lpdf(rest[i] | complier[1 + took[i]], sigma[1])) : fixed;
  }
}
