data {
  int T, S;
  vector[T] landed;
  matrix[T, S] survey;
}
transformed data {
  matrix[T, S] log_survey = log(survey);
}
parameters {
  real<lower=0> growth, capacity, sigma;
  vector<lower=0>[S] catchability, noise;
  vector[T] log_stock;
}
model {
  vector[T - 1] stock = exp(log_stock[1:T - 1]);
  vector[T - 1] left = stock + growth * stock .* (1 - stock) - landed[1:T - 1] / capacity;
  growth ~ lognormal(-1.2, 0.5);
  capacity ~ lognormal(5.5, 0.7);
  sigma ~ normal(0, 0.2);
  catchability ~ lognormal(-1.5, 1.5);
  noise ~ normal(0, 0.5);
  log_stock ~ normal(append_row(0, log(fmax(left, 0.001))), sigma);
  for (s in 1:S) log_survey[:, s] ~ normal(log(catchability[s] * capacity) + log_stock, noise[s]);
}
