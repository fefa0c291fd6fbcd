data { int N; int K; array[N] vector[K] y; array[K] int trait; }
parameters { real<lower=-1, upper=1> rho; vector[K] nu; vector<lower=0>[K] loading; vector<lower=0>[K] sigma; }
model {
  matrix[2, 2] R = [[1, rho], [rho, 1]];
  nu ~ normal(0, 5);
  loading ~ normal(0, 2);
  sigma ~ normal(0, 2);
  // The scores are integrated out.
  y ~ multi_normal_cholesky(nu, cholesky_decompose(add_diag(quad_form_diag(R[trait, trait], loading), square(sigma))));
}
