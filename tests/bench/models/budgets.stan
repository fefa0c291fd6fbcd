data { int N; int K; int C; matrix[N, C] y; matrix[N, K] X; }
transformed data { vector[N * C] log_y = to_vector(log(y)); }
parameters { row_vector[C] alpha; matrix[K, C] beta; }
model {
  matrix[N, C] weight = exp(rep_matrix(alpha, N) + X * beta);
  alpha ~ normal(0, 3);
  to_vector(beta) ~ normal(0, 1);
  target += sum(lgamma(weight * ones_vector(C))) - sum(lgamma(weight)) + dot_product(to_vector(weight), log_y);
}
