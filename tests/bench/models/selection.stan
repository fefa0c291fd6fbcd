data { int N; int M; int K; vector[M] wage; matrix[N, K] X; vector[N] children; }
transformed data { matrix[M, K] X_working = X[:M]; }
parameters { real alpha; real keen; real care; real<lower=0> sigma; real<lower=-1, upper=1> rho; vector[K] beta; vector[K] delta; }
model {
  vector[M] residual = wage - (alpha + X_working * beta);
  vector[N] wish = keen + care * children + X * delta;
  alpha ~ normal(0, 5);
  [keen, care, sigma] ~ normal(0, 2);
  beta ~ normal(0, 2);
  delta ~ normal(0, 2);
  target += normal_lupdf(residual | 0, sigma);
  target += std_normal_lcdf((wish[:M] + rho / sigma * residual) / sqrt(1 - rho^2)) + std_normal_lcdf(-wish[M + 1:]);
}
