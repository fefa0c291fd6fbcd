data {
  int N, K, F, B;
  vector[N] y;
  matrix[N, K] X;
  array[B] int sire, dam;
}
parameters {
  real alpha;
  vector[K] beta;
  real<lower=0> genetic, sigma;
  vector[N] z;
}
model {
  vector[N] merit = append_row(genetic * z[1:F], genetic / sqrt2() * z[F + 1:N]);
  for (i in 1:B) merit[F + i] += 0.5 * (merit[sire[i]] + merit[dam[i]]);
  alpha ~ normal(10, 5);
  beta ~ normal(0, 2);
  genetic ~ normal(0, 2);
  sigma ~ normal(0, 2);
  z ~ std_normal();
  y ~ normal_id_glm(X, alpha + merit, beta, sigma);
}
