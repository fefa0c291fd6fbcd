data {
  int T;
  vector[T] y;
}
parameters {
  real<lower=0, upper=1> alpha, beta, gamma;
  real<lower=0.8, upper=0.98> damping;
  real<lower=0> sigma;
  real first_level, first_slope;
  vector[7] first_season;
}
model {
  real level = first_level;
  real slope = first_slope;
  vector[7] season = first_season;
  real slope_gain = alpha * beta;
  real season_gain = (1 - alpha) * gamma;
  vector[T] error;
  for (t in 1:T) {
    int d = (t - 1) % 7 + 1;
    slope *= damping;
    level += slope;
    error[t] = y[t] - level - season[d];
    level += alpha * error[t];
    slope += slope_gain * error[t];
    season[d] += season_gain * error[t];
  }
  alpha ~ beta(2, 2);
  beta ~ beta(1, 3);
  gamma ~ beta(1, 3);
  sigma ~ normal(0, 0.5);
  first_level ~ normal(5, 2);
  first_slope ~ normal(0, 0.05);
  first_season ~ normal(0, 0.3);
  error ~ normal(0, sigma);
}
