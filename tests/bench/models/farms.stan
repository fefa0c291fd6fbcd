data {
  int N, K, J;
  vector[N] y, ago;
  matrix[N, K] X;
  array[N] int farm;
  vector[J] schooling;
}
parameters {
  real alpha, mu, delta, pace;
  vector[K] beta;
  real<lower=0> sigma;
  vector<lower=0>[J] waste;
}
model {
  alpha ~ normal(0, 5);
  beta ~ normal(0, 1);
  mu ~ normal(-1, 1);
  delta ~ normal(0, 1);
  pace ~ normal(0, 0.1);
  sigma ~ normal(0, 1);
  waste ~ normal(0, exp(mu + delta * schooling));
  y ~ normal_id_glm(X, alpha - waste[farm] .* exp(pace * ago), beta, sigma);
}
