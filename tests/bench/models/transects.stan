data {
  int N, J, K;
  array[J] int count, observer;
  vector[J] cover, effort;
  vector[N] distance;
  array[N] int line;
  real width;
}
transformed data {
  vector[J] log_effort = log(effort);
}
parameters {
  real alpha, beta, mu, delta;
  real<lower=0> tau, omega;
  vector[K] skill;
  vector[J] z;
}
model {
  vector[J] log_reach = skill[observer] + delta * cover;
  vector[J] reach = exp(log_reach);
  vector[J] log_within = log(Phi(width ./ reach) - 0.5);
  alpha ~ normal(0, 2);
  beta ~ normal(0, 1);
  tau ~ normal(0, 1);
  mu ~ normal(0, 1);
  delta ~ normal(0, 1);
  omega ~ normal(0, 0.5);
  skill ~ normal(mu, omega);
  z ~ std_normal();
  count ~ poisson_log(alpha + 0.5 * log(2 * pi()) + beta * cover + tau * z + log_effort + log_reach + log_within);
  distance ~ normal(0, reach[line]);
  target += -sum(log_within[line]);
}
