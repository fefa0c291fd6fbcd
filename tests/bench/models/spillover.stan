data {
  int N, K;
  vector[N] y, near_y, eigenvalue;
  matrix[N, K] X, near_X;
}
transformed data {
  matrix[N, 2 * K + 1] Z = append_col(append_col(X, near_X), near_y);
}
parameters {
  real alpha;
  vector[K] beta;
  real<lower=-1, upper=1> rho;
  real<lower=0> sigma;
}
model {
  alpha ~ normal(0, 5);
  beta ~ normal(0, 2);
  sigma ~ normal(0, 2);
  y ~ normal_id_glm(Z, alpha * (1 - rho), append_row(append_row(beta, -rho * beta), rho), sigma);
  target += sum(log1m(rho * eigenvalue));
}
