data { int N; array[N] int ill; array[N] int well; array[N] int detected; array[N] int cleared; }
parameters { vector[2] mu; vector<lower=0>[2] tau; real<lower=-1, upper=1> rho; vector[N] u; vector[N] v; }
model {
  mu ~ normal(0, 3);
  tau ~ normal(0, 1);
  u ~ std_normal();
  v ~ std_normal();
  detected ~ binomial_logit(ill, mu[1] + tau[1] * u);
  cleared ~ binomial_logit(well, mu[2] + tau[2] * rho * u + tau[2] * sqrt(1 - rho^2) * v);
}
