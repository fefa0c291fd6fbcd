data { int J; int T; matrix[J, T] y; matrix[J, T] dose; }
transformed data {
  int N = J * T;
  vector[N] outcome = to_vector(y);
  matrix[N, 2] X = append_col(to_vector(dose), to_vector(rep_matrix(linspaced_row_vector(T, 1, T), J)));
  array[N] int patient;
  for (i in 1:N) patient[i] = (i - 1) % J + 1;
}
parameters { real mu; real beta; real trend; real<lower=0> tau; real<lower=0> sigma; real<lower=-1, upper=1> rho; vector[J] a; }
model {
  vector[N] residual = outcome - (a[patient] + X * [beta, trend]');
  mu ~ normal(0, 10);
  [beta, trend, tau, sigma] ~ normal(0, 2);
  a ~ normal(mu, tau);
  target += normal_lupdf(residual[:J] | 0, sigma / sqrt(1 - rho^2));
  target += normal_lupdf(residual[J + 1:] | rho * residual[:N - J], sigma);
}
