data { int N; int K; vector[N] y; matrix[N, K] X; }
parameters { real alpha; real<lower=0> sigma; real<lower=0> tau; vector<lower=0>[K] lambda; vector[K] z; }
transformed parameters { vector[K] beta = z .* inv_sqrt(inv_square(tau * lambda) + 0.25); }
model {
  alpha ~ normal(0, 5);
  sigma ~ normal(0, 2);
  tau ~ cauchy(0, 0.05);
  lambda ~ cauchy(0, 1);
  z ~ std_normal();
  y ~ normal_id_glm(X, alpha, beta, sigma);
}
