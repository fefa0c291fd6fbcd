data { int N; int K; vector[N] y; matrix[N, K] X; }
parameters { real alpha; real<lower=0> sigma; vector[K] beta; }
model {
  vector[N] residual = y - (alpha + X * beta);
  alpha ~ normal(0, 10);
  sigma ~ normal(0, 2);
  beta ~ normal(0, 5);
  target += -N * log(sigma) - (norm1(residual) + (2 * 0.75 - 1) * sum(residual)) / (2 * sigma);
}
