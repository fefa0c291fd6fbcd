data {
  int N, J;
  array[N] int first, second, tie;
  vector[N] alike;
}
parameters {
  real alpha, beta;
  real<lower=0> tau;
  vector[J] east, north;
}
model {
  vector[N] apart = sqrt(square(east[first] - east[second]) + square(north[first] - north[second]));
  alpha ~ normal(0, 3);
  beta ~ normal(0, 2);
  tau ~ normal(0, 3);
  east ~ normal(0, tau);
  north ~ normal(0, tau);
  tie ~ bernoulli_logit(alpha + beta * alike - apart);
}
