data { int N; int K; array[N] int y; matrix[N, 2] X; matrix[N, K] Z1; matrix[N, K] Z2; }
transformed data { matrix[N, 2 + 2 * K] W = append_col(X, append_col(Z1, Z2)); }
parameters { real alpha; vector[2] beta; vector<lower=0>[2] wiggle; matrix[K, 2] z; }
model {
  alpha ~ normal(0, 2);
  beta ~ normal(0, 2);
  wiggle ~ normal(0, 2);
  to_vector(z) ~ std_normal();
  y ~ bernoulli_logit_glm(W, alpha, append_row(beta, to_vector(diag_post_multiply(z, wiggle))));
}
