data {
  int A, T;
  array[A, T] int deaths;
  matrix[A, T] exposure;
}
transformed data {
  array[A * T] int y = to_array_1d(deaths);
  vector[A * T] log_exposure = to_vector(log(exposure'));
}
parameters {
  real drift;
  real<lower=0> sigma;
  simplex[A] response;
  row_vector[A] level;
  vector[T - 1] later;
}
model {
  vector[T] index = append_row(0, later);
  drift ~ normal(0, 1);
  sigma ~ normal(0, 1);
  level ~ normal(-5, 3);
  later ~ normal(index[1:T - 1] + drift, sigma);
  y ~ poisson_log(log_exposure + to_vector(rep_matrix(level, T) + index * response'));
}
