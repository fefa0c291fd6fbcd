data {
  int N;
  vector[N] purchases, latest, followed, spent;
}
transformed data {
  vector[N] silent = followed - latest;
}
parameters {
  vector[2] mu, beta;
  vector<lower=0>[2] tau;
  vector[N] z_buying, z_leaving;
}
model {
  vector[N] log_buying = mu[1] + beta[1] * spent + tau[1] * z_buying;
  vector[N] buying = exp(log_buying);
  vector[N] leaving = exp(mu[2] + beta[2] * spent + tau[2] * z_leaving);
  vector[N] either = buying + leaving;
  mu ~ normal(0, 2);
  beta ~ normal(0, 1);
  tau ~ normal(0, 1);
  z_buying ~ std_normal();
  z_leaving ~ std_normal();
  target += dot_product(purchases, log_buying) - dot_product(latest, either);
  target += sum(log((leaving + buying .* exp(-either .* silent)) ./ either));
}
