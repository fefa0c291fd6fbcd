data { int N; int K; int J; vector[N] cost; matrix[N, K] X; array[N] int hospital; }
transformed data {
  array[N] int none;
  for (i in 1:N) none[i] = cost[i] == 0;
  int M = N - sum(none);
  vector[M] paid = tail(cost, M);
  matrix[M, K] X_paid = X[N - M + 1:];
  array[M] int at = tail(hospital, M);
}
parameters { real alpha; real mu; real<lower=0> tau; real<lower=0> shape; vector[K] beta; vector[K] delta; vector[J] a; }
model {
  alpha ~ normal(0, 2);
  mu ~ normal(0, 5);
  tau ~ normal(0, 1);
  shape ~ gamma(2, 0.5);
  beta ~ normal(0, 2);
  delta ~ normal(0, 2);
  a ~ normal(mu, tau);
  none ~ bernoulli_logit_glm(X, alpha, delta);
  paid ~ gamma(shape, shape * exp(-(a[at] + X_paid * beta)));
}
