data {
  int N;
  vector[N] wave, surge;
}
transformed data {
  vector[N] log_wave = log(wave);
  vector[N] log_surge = log(surge);
}
parameters {
  vector<lower=0>[2] shape, scale;
  real<lower=1, upper=10> theta;
}
model {
  vector[N] a = -log1m_exp(-exp(shape[1] * (log_wave - log(scale[1]))));
  vector[N] b = log1p_exp(shape[2] * (log(scale[2]) - log_surge));
  vector[N] log_a = log(a);
  vector[N] log_b = log(b);
  vector[N] log_s = log(exp(theta * log_a) + exp(theta * log_b));
  vector[N] w = exp(log_s / theta);
  shape ~ lognormal(1, 1);
  scale ~ lognormal(0, 1);
  wave ~ weibull(shape[1], scale[1]);
  log_surge ~ logistic(log(scale[2]), 1 / shape[2]);
  target += sum(a) + sum(b) - sum(w) + (theta - 1) * (sum(log_a) + sum(log_b)) + (1 / theta - 2) * sum(log_s) + sum(log(w + (theta - 1)));
}
