data { int N; int E; array[N] int cases; vector[N] expected; vector[N] x; array[E] int from; array[E] int to; }
transformed data { vector[N] log_expected = log(expected); matrix[N, 1] X = to_matrix(x); }
parameters { real alpha; real beta; real<lower=0> sd_shared; real<lower=0> sd_own; sum_to_zero_vector[N] u; vector[N] v; }
model {
  alpha ~ normal(0, 2);
  beta ~ normal(0, 2);
  sd_shared ~ std_normal();
  sd_own ~ std_normal();
  target += -0.5 * dot_self(u[from] - u[to]);
  v ~ std_normal();
  cases ~ poisson_log_glm(X, log_expected + alpha + sd_shared * u + sd_own * v, [beta]');
}
