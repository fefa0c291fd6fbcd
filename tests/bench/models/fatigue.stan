data {
  int N, M;
  vector[N] life, stress;
}
transformed data {
  vector[N] log_life = log(life);
}
parameters {
  real alpha, beta, mu;
  real<lower=0> sigma, tau;
  vector[N] z;
}
model {
  vector[N] centre = alpha + beta * log(fmax(stress - exp(mu + tau * z), 1e-6));
  alpha ~ normal(6, 3);
  beta ~ normal(-2, 1);
  sigma ~ lognormal(-1, 0.5);
  mu ~ normal(1, 0.5);
  tau ~ lognormal(-3, 1);
  z ~ std_normal();
  log_life[1:M] ~ normal(centre[1:M], sigma);
  target += normal_lcdf(centre[M + 1:N] | log_life[M + 1:N], sigma);
}
