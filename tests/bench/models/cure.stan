data { int N; int M; int K; vector[N] time; matrix[N, K] X; }
transformed data { vector[N] log_time = log(time); }
parameters { real alpha; real mu; real<lower=0> shape; vector[K] beta; vector[K] delta; }
model {
  vector[N] odds = alpha + X * delta;
  vector[N] log_hazard = mu + X * beta + shape * log_time;
  vector[N] relapse = odds - exp(log_hazard);
  [alpha, mu] ~ normal(0, 2);
  shape ~ gamma(2, 1);
  beta ~ normal(0, 2);
  delta ~ normal(0, 2);
  target += M * log(shape) + sum(log_hazard[:M]) + sum(relapse[:M]) + sum(log1p_exp(relapse[M + 1:])) - sum(log1p_exp(odds));
}
